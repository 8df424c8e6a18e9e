import { Button, Group } from "@mantine/core";
import type { Wire } from "../api/types";
import { useWording } from "../settings/wording";
import { ActionButton } from "../ui/action";
import { beginChallenge } from "./attempt";
import { Judge } from "./Judge";
import classes from "./lessons.module.css";
import { Prose } from "./parts";
import { challengeKey, useEntry } from "./progress";

export function Challenge({ challenge }: { challenge: Wire["ChallengeEntry"] }) {
  const wording = useWording(challenge.spec);
  const free = challenge.may_change.flatMap((path) => wording[path]?.name ?? []);
  const [progress, note] = useEntry(challengeKey(challenge.id));
  const hints = progress.hints ?? 0;
  const { id, title, goals } = challenge;
  return (
    <div className={classes.columns}>
      <div>
        <Prose text={challenge.story} />
        <p>
          You may change: <b>{free.join(", ")}</b>. Everything else is locked.
        </p>
        <ol className={classes.hints} aria-label="Hints" aria-live="polite">
          {challenge.hints.slice(0, hints).map((hint, index) => (
            <li key={index}>{hint}</li>
          ))}
        </ol>
        <Group gap="sm" mb="xs">
          <ActionButton
            action={() => beginChallenge(challenge)}
            failure="The challenge can’t start"
          >
            Open in the playground
          </ActionButton>
          {hints < challenge.hints.length && (
            <Button variant="default" onClick={() => note({ hints: hints + 1 })}>
              {hints ? "Another hint" : "Give me a hint"}
            </Button>
          )}
        </Group>
        <p className={classes.aside}>
          There, repair the net and train it. Then press Challenge, at the top, to have it judged.
        </p>
      </div>
      <div className={classes.box}>
        <h3>{progress.done ? "Goals: you have solved this" : "Goals"}</h3>
        <Judge {...{ id, title, goals }} />
      </div>
    </div>
  );
}
