import { Button, Divider, Stack, Text } from "@mantine/core";
import { answer, api } from "../../api/client";
import type { Wire } from "../../api/types";
import { started } from "../../runs/names";
import { Dialog } from "../../ui/Dialog";
import { Meters } from "../Meters";
import { Offer } from "../Offer";
import { Row } from "../Row";
import { Confirm } from "./Confirm";
import { loadRoom, ofStudent, tryToChange } from "./room";

interface Props {
  student: Wire["StudentEntry"];
  limits: Wire["Limits"];
  onClose: () => void;
}

/** What the instructor can do about one student. */
export function StudentDialog({ student, limits, onClose }: Props) {
  const { id, name, removed, joined, usage } = student;
  const ending = removed
    ? { action: "Erase", effect: "Erasing deletes their name, runs, data and results for good." }
    : {
        action: "Remove",
        effect: "Removing signs them out and halts their runs. Their work is kept.",
      };

  async function reissue() {
    const request = api.POST("/api/classroom/students/{student}/return-code", ofStudent(id));
    const { return_code } = await answer(request);
    await loadRoom();
    return return_code;
  }

  function end() {
    const params = { path: { student: id }, query: { erase: removed } };
    tryToChange(
      `${name} is still there`,
      api.DELETE("/api/classroom/students/{student}", { params }),
    );
    onClose();
  }

  return (
    <Dialog title={name} width={480} onClose={onClose}>
      <Stack gap="md">
        <Text size="xs" c="dimmed">
          Joined {started.format(new Date(joined))}
          {removed && ", and since removed"}
        </Text>
        <Meters usage={usage} limits={limits} />
        <Divider />
        <Offer
          action={removed ? "Take back" : "New return code"}
          secret="Return code"
          ask={reissue}
        >
          {removed
            ? "Taking them back makes a return code, which opens their work again."
            : "If they have lost their way in, give them a new return code. It signs them out everywhere."}
        </Offer>
        <Row text={ending.effect}>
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
        </Row>
      </Stack>
    </Dialog>
  );
}
