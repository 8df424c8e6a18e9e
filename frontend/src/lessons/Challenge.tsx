import { Button, Group } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { useState } from "react";
import { answer, api } from "../api/client";
import type { Wire } from "../api/types";
import { useSession } from "../session/store";
import { words } from "../ui/format";
import classes from "./lessons.module.css";
import { Conditions, openInPlayground, Prose } from "./parts";
import { challengeKey, note, useEntry } from "./progress";

type Props = { challenge: Wire["ChallengeEntry"] };

const REMINDER = "challenge";

/** The goals follow the student into the playground, and can be judged from there. */
function begin({ challenge }: Props): void {
  openInPlayground(challenge.spec);
  const reminder = {
    id: REMINDER,
    title: challenge.title,
    message: <Judge challenge={challenge} />,
    position: "bottom-left",
    autoClose: false,
    closeButtonProps: { "aria-label": "Dismiss" },
  } as const;
  notifications.show(reminder);
  notifications.update(reminder); // in case another challenge's is still up
}

export function Challenge({ challenge }: Props) {
  const key = challengeKey(challenge.id);
  const { hints = 0, done } = useEntry(key);
  const free = challenge.may_change.map((path) => words(path).replaceAll(".", " › "));
  return (
    <div className={classes.columns}>
      <div>
        <Prose text={challenge.story} />
        <p>
          You may change: <b>{free.join(", ")}</b>. Everything else must stay as it is.
        </p>
        <ol className={classes.hints} aria-label="Hints" aria-live="polite">
          {challenge.hints.slice(0, hints).map((hint, index) => (
            <li key={index}>{hint}</li>
          ))}
        </ol>
        <Group gap="sm">
          <Button onClick={() => begin({ challenge })}>Open in the playground</Button>
          {hints < challenge.hints.length && (
            <Button variant="default" onClick={() => note(key, { hints: hints + 1 })}>
              {hints ? "Another hint" : "Give me a hint"}
            </Button>
          )}
        </Group>
      </div>
      <div className={classes.box}>
        <h3>{done ? "Goals: you have solved this" : "Goals"}</h3>
        <Judge challenge={challenge} />
      </div>
    </div>
  );
}

/** Has the server measure the run that the playground shows. */
function Judge({ challenge: { id, goals } }: Props) {
  const run = useSession((session) => session.run?.id);
  const moment = useSession(({ run }) => `${id} ${run?.id} ${run?.status}`);
  const [said, setSaid] = useState<{ moment: string; verdict?: Wire["Ruling"]; error?: string }>();
  const judge = (run: string) =>
    answer(
      api.POST("/api/challenges/{id}/judge", { params: { path: { id } }, body: { run } }),
    ).then(
      (verdict) => {
        setSaid({ moment, verdict });
        if (verdict.solved) note(challengeKey(id), { done: true });
      },
      (error: Error) => setSaid({ moment, error: error.message }),
    );
  const { verdict, error } = said?.moment === moment ? said : {};
  return (
    <div className={classes.judge}>
      {verdict ? (
        <Conditions conditions={verdict.conditions} />
      ) : (
        goals.map((goal) => <div key={goal}>{goal}</div>)
      )}
      <Group gap="sm" mt="xs">
        <Button size="xs" variant="default" disabled={!run} onClick={() => run && void judge(run)}>
          Judge my run
        </Button>
        <b role="status">{verdict ? (verdict.solved ? "Solved!" : "Not yet.") : error}</b>
      </Group>
    </div>
  );
}
