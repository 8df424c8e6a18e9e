import { Button, Checkbox, Divider, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { answer, api } from "../../api/client";
import type { Wire } from "../../api/types";
import { Conditions } from "../../lessons/parts";
import { started } from "../../runs/names";
import { Dialog } from "../../ui/Dialog";
import { count } from "../../ui/format";
import { report } from "../../ui/report";
import { countsOf, markText, NOT_COMPARABLE, type Standing } from "../marks";
import { ActionRow, NewSecret, UsageMeters } from "../parts";
import { changeClassroom } from "./classroom";
import { Confirm } from "./Confirm";

interface Props {
  student: Wire["StudentEntry"];
  standing?: Standing;
  limits: Wire["Limits"];
  onClose: () => void;
}

/** What the instructor can do about one student. */
export function StudentDialog({ student, standing, limits, onClose }: Props) {
  const { id, name, removed, joined, usage } = student;
  const [newCode, setNewCode] = useState(true);
  const ending = removed
    ? { action: "Erase", effect: "Erasing deletes their name, runs, data and results for good." }
    : {
        action: "Remove",
        effect: "Removing signs them out and halts their runs. Their work is kept.",
      };

  const path = { student: id };

  async function reissue() {
    const request = api.POST("/api/classroom/students/{student}/return-code", { params: { path } });
    return (await changeClassroom(request)).return_code;
  }

  async function remove() {
    if (newCode && !removed) await answer(api.POST("/api/classroom/code"));
    const params = { path, query: { erase: removed } };
    await changeClassroom(api.DELETE("/api/classroom/students/{student}", { params }));
  }

  function end() {
    remove().catch((error: unknown) => report(`${name} is still there`, error));
    onClose();
  }

  return (
    <Dialog title={name} width={480} onClose={onClose}>
      <Stack gap="md">
        <Text size="xs" c="dimmed">
          Joined {started.format(new Date(joined))}
          {removed && ", and since removed"}
        </Text>
        {standing && <Result {...standing} />}
        <UsageMeters usage={usage} limits={limits} />
        <Divider />
        <NewSecret
          action={removed ? "Take back" : "New return code"}
          secret="Return code"
          ask={reissue}
        >
          {removed
            ? "Taking them back makes a return code, which opens their work again."
            : "If they have lost their way in, give them a new return code. It signs them out everywhere."}
        </NewSecret>
        <ActionRow text={ending.effect}>
          <Confirm
            warning={ending.effect}
            action={`Yes, ${ending.action.toLowerCase()}`}
            onConfirm={end}
          >
            {(open) => (
              <Button size="xs" variant="default" c="var(--mantine-color-error)" onClick={open}>
                {ending.action}
              </Button>
            )}
          </Confirm>
        </ActionRow>
        {!removed && (
          <Checkbox
            size="xs"
            label="Also make a new class code, so that they can’t join under another name"
            checked={newCode}
            onChange={() => setNewCode(!newCode)}
          />
        )}
      </Stack>
    </Dialog>
  );
}

/** Their mark, and what it rests on. */
function Result(standing: Standing) {
  const { best, not_comparable } = standing;
  const counts = countsOf(standing);
  if (!best && !counts.length) return null;
  return (
    <>
      <Stack gap={4}>
        <Text size="sm">
          <b>{best ? `Best: ${markText(best)} on validation` : "No mark yet"}</b>
          {counts.map((text) => ` · ${text}`)}
        </Text>
        {best && (
          <Text size="xs" c="dimmed">
            From “{best.name}” at step {count(best.step)}
            {best.seed !== null && `, on seed ${best.seed}`}.
          </Text>
        )}
        {!!best?.goals.length && <Conditions conditions={best.goals} />}
        {not_comparable > 0 && (
          <Text size="xs" c="dimmed">
            {NOT_COMPARABLE}
          </Text>
        )}
      </Stack>
      <Divider />
    </>
  );
}
