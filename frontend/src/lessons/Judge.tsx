import { Button, Group } from "@mantine/core";
import { useState } from "react";
import { answer, api } from "../api/client";
import type { Wire } from "../api/types";
import { useSession } from "../session/store";
import type { Attempt } from "./attempt";
import { Conditions } from "./parts";
import { challengeKey, useEntry } from "./progress";

/** Has the server measure the run that the playground shows. */
export function Judge({ id, goals }: Attempt) {
  const run = useSession((session) => session.run?.id);
  const [, note] = useEntry(challengeKey(id));
  const moment = useSession(({ run }) => `${id} ${run?.id} ${run?.status}`);
  const [said, setSaid] = useState<{ moment: string; verdict?: Wire["Ruling"]; error?: string }>();
  const judge = (run: string) =>
    answer(
      api.POST("/api/challenges/{id}/judge", { params: { path: { id } }, body: { run } }),
    ).then(
      (verdict) => {
        setSaid({ moment, verdict });
        if (verdict.solved) note({ done: true });
      },
      (error: Error) => setSaid({ moment, error: error.message }),
    );
  const { verdict, error } = said?.moment === moment ? said : {};
  return (
    <div>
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
