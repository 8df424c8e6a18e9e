import { Button, Code, Modal, Switch, Text } from "@mantine/core";
import { IconLink, IconPresentation, IconRefresh } from "@tabler/icons-react";
import { useState } from "react";
import { api } from "../../api/client";
import { copy } from "../../ui/copy";
import { plural } from "../../ui/format";
import { IconButton } from "../../ui/IconButton";
import { Panel } from "../../ui/Panel";
import { Confirm } from "./Confirm";
import classes from "./instructor.module.css";
import { type Classroom, tryToChange } from "./classroom";

/** A join link as it would be typed. A browser assumes plain HTTP for an address with a port. */
const typedOut = (link: string) => link.replace(/^http:\/\//, "").replace(/\/?\?.*/, "");

const setOpen = (open: boolean) =>
  tryToChange("Joining is as it was", api.PATCH("/api/classroom", { body: { open } }));

const setSimpleView = (simple_view: boolean) =>
  tryToChange("The view is as it was", api.PATCH("/api/classroom", { body: { simple_view } }));

/** The address and the code that let students in. */
export function JoiningPanel({ classroom }: { classroom: Classroom }) {
  const [projecting, setProjecting] = useState(false);
  const [link, ...others] = classroom.links;
  const actions = (
    <>
      {link && (
        <IconButton
          label="Copy the join link"
          icon={IconLink}
          onClick={() => void copy(link, "Link copied. It fills in the code.")}
        />
      )}
      <Confirm
        warning="The present code and link stop working. Those who have joined stay in."
        action="Make a new code"
        onConfirm={() => tryToChange("The code is as it was", api.POST("/api/classroom/code"))}
      >
        {(open) => <IconButton label="Change the code" icon={IconRefresh} onClick={open} />}
      </Confirm>
      <Button
        variant="light"
        size="compact-sm"
        ml={4}
        leftSection={<IconPresentation size={15} />}
        onClick={() => setProjecting(true)}
      >
        Project
      </Button>
    </>
  );
  return (
    <Panel title="Joining" help="classroom" actions={actions}>
      <div className={classes.body}>
        <div className={classes.joining}>
          {link && <span>{typedOut(link)}</span>}
          <output aria-label="Class code" data-closed={!classroom.open || undefined}>
            {classroom.code}
          </output>
        </div>
        {!link && (
          <Text size="xs" c="var(--mantine-color-error)">
            Other computers can’t reach this server. Start it with <Code>--host 0.0.0.0</Code>, or
            behind a proxy with <Code>--public-url</Code>.
          </Text>
        )}
        {others.length > 0 && (
          <Text size="xs" c="dimmed">
            Also at {others.map(typedOut).join(", ")}
          </Text>
        )}
        <Switch
          mt="auto"
          label="Open to new students"
          checked={classroom.open}
          onChange={() => setOpen(!classroom.open)}
        />
        <Switch
          label="Students start in the simple view"
          checked={classroom.simple_view}
          onChange={() => setSimpleView(!classroom.simple_view)}
        />
      </div>
      <Modal
        opened={projecting}
        onClose={() => setProjecting(false)}
        fullScreen
        title="Join the class"
        closeButtonProps={{ "aria-label": "Close" }}
        classNames={{ body: classes.projected }}
      >
        <p>Go to</p>
        <b>{typedOut(link ?? `${location.origin}${location.pathname}?`)}</b>
        <p>and enter the code</p>
        <strong>{classroom.code}</strong>
        <p role="status">
          {classroom.open
            ? `${plural(classroom.students.length, "student")} in`
            : "Joining is closed"}
        </p>
      </Modal>
    </Panel>
  );
}
