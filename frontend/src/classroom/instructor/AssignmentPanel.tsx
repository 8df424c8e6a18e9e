import { Button, Group, Menu, Text } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { useState } from "react";
import { address, api } from "../../api/client";
import type { Wire } from "../../api/types";
import { openInPlayground } from "../../lessons/parts";
import { started } from "../../runs/names";
import { Panel } from "../../ui/Panel";
import { passMark, rulesOf } from "../lockable";
import { AssignForm } from "./AssignForm";
import { Confirm } from "./Confirm";
import classes from "./instructor.module.css";
import { type Classroom, tryToChange } from "./classroom";

const PLAIN = { variant: "default", size: "compact-sm" };

export function AssignmentPanel({ classroom }: { classroom: Classroom }) {
  const [setting, setSetting] = useState(false);
  const { assignment } = classroom;
  const set = (
    <Button variant="light" size="compact-sm" onClick={() => setSetting(true)}>
      New assignment
    </Button>
  );
  return (
    <Panel title="Assignment" help="classroom" actions={set}>
      <div className={classes.body}>
        {assignment ? (
          <div>
            <Text size="lg" fw={600} truncate>
              {assignment.title}
            </Text>
            <Text size="sm" c="dimmed" lineClamp={2}>
              {rulesOf(assignment, "Students")}. {assignment.free_play || "No free play."}
            </Text>
            {assignment.goals.length > 0 && (
              <Text size="sm" c="dimmed">
                They pass with {passMark(assignment.goals)}.
              </Text>
            )}
          </div>
        ) : (
          <Text size="sm" c="dimmed">
            None: students are free to try anything. Give them the net in your playground or a
            challenge, and lock what they mustn’t change.
          </Text>
        )}
        <Group gap="xs" mt="auto">
          <Results assignments={classroom.assignments} />
          {assignment && (
            <>
              <Button {...PLAIN} onClick={() => openInPlayground(assignment.spec)}>
                Try it
              </Button>
              <Confirm
                warning="Every run is marked as it stands, even if it is still training. Then the locks are lifted."
                action="End the assignment"
                onConfirm={() => tryToChange("It goes on", api.DELETE("/api/classroom/assignment"))}
              >
                {(open) => (
                  <Button {...PLAIN} onClick={open}>
                    End
                  </Button>
                )}
              </Confirm>
            </>
          )}
        </Group>
      </div>
      {setting && <AssignForm replaces={assignment?.title} onClose={() => setSetting(false)} />}
    </Panel>
  );
}

/** With several assignments, it asks which. */
function Results({ assignments }: { assignments: Wire["Assignment"][] }) {
  const csv = address("api/classroom/results.csv").href;
  const look = { ...PLAIN, leftSection: <IconDownload size={15} />, children: "Results as CSV" };
  if (assignments.length < 2) return <Button {...look} component="a" href={csv} download />;
  return (
    <Menu position="bottom-start" width={300}>
      <Menu.Target>
        <Button {...look} />
      </Menu.Target>
      <Menu.Dropdown mah="60dvh">
        {assignments.map(({ id, title, created }) => (
          <Menu.Item key={id} component="a" href={`${csv}?assignment=${id}`} download>
            {title}
            <Text size="xs" c="dimmed">
              {started.format(new Date(created))}
            </Text>
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
