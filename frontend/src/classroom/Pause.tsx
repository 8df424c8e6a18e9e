import { Button, Popover, Stack, TextInput } from "@mantine/core";
import { IconPlayerPause, IconPlayerPauseFilled } from "@tabler/icons-react";
import { useState } from "react";
import { api } from "../api/client";
import { ActionButton, useAction } from "../ui/action";
import classes from "./classroom.module.css";
import { isInstructor, useMe } from "./identity";
import { changeClassroom } from "./instructor/classroom";
import { FormError } from "./parts";

/** On every page, for as long as the class is paused. */
export function PauseNotice() {
  const pause = useMe((me) => me.pause);
  const teaching = useMe(isInstructor);
  if (!pause) return null;
  return (
    <div role="alert" className={classes.pause}>
      <IconPlayerPauseFilled size={18} aria-hidden />
      <p>
        <b>{teaching ? "The class is paused." : "Your instructor has paused the class."}</b>{" "}
        {pause.message || (!teaching && "Your runs will go on by themselves.")}
      </p>
      {teaching && (
        <ActionButton
          size="compact-sm"
          action={() => changeClassroom(api.DELETE("/api/classroom/pause"))}
          failure="The class is still paused"
        >
          Let them go on
        </ActionButton>
      )}
    </div>
  );
}

export function PauseButton() {
  const paused = useMe((me) => !!me.pause);
  const [opened, setOpened] = useState(false);
  const [message, setMessage] = useState("");
  const { act, busy, error } = useAction(async () => {
    await changeClassroom(api.POST("/api/classroom/pause", { body: { message } }));
    setOpened(false);
    setMessage("");
  });
  return (
    <Popover opened={opened} onDismiss={() => setOpened(false)} width={300} trapFocus returnFocus>
      <Popover.Target>
        <Button
          variant="light"
          size="compact-sm"
          leftSection={<IconPlayerPause size={15} />}
          onClick={() => setOpened(!opened)}
        >
          {paused ? "Change the message" : "Pause the class"}
        </Button>
      </Popover.Target>
      <Popover.Dropdown p="sm">
        <form onSubmit={act}>
          <Stack gap="xs">
            <TextInput
              label="A word to the class"
              description="Optional. Every student’s runs halt until you let them go on."
              maxLength={300}
              value={message}
              onChange={({ target }) => setMessage(target.value)}
            />
            <FormError reason={error} />
            <Button type="submit" size="xs" loading={busy}>
              Pause everyone
            </Button>
          </Stack>
        </form>
      </Popover.Dropdown>
    </Popover>
  );
}
