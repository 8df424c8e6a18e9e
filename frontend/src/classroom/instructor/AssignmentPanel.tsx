import { Button, Text } from "@mantine/core";
import { useState } from "react";
import type { Wire } from "../../api/types";
import { Panel } from "../../ui/Panel";
import { timing } from "../times";
import { AssignForm } from "./AssignForm";
import type { Classroom } from "./classroom";
import { CsvButton } from "./CsvButton";
import classes from "./instructor.module.css";

const ORDER: Wire["Assignment"]["status"][] = ["open", "scheduled", "closed"];

interface Props {
  classroom: Classroom;
  onOpen: (assignment: string) => void;
}

export function AssignmentPanel({ classroom: { assignments }, onOpen }: Props) {
  const [setting, setSetting] = useState(false);
  const set = (
    <Button variant="light" size="compact-sm" onClick={() => setSetting(true)}>
      New assignment
    </Button>
  );
  const listed = ORDER.flatMap((status) => {
    const some = assignments.filter((one) => one.status === status);
    return status === "scheduled"
      ? some.sort((a, b) => Date.parse(a.opens ?? "") - Date.parse(b.opens ?? ""))
      : some;
  });
  return (
    <Panel title="Assignments" help="classroom" actions={set}>
      {listed.length ? (
        <ul className={classes.assignments}>
          {listed.map((one) => (
            <li key={one.id}>
              <button type="button" data-status={one.status} onClick={() => onOpen(one.id)}>
                <b>{one.title}</b> <span>{timing(one)}</span>
              </button>
            </li>
          ))}
        </ul>
      ) : (
        <div className={classes.body}>
          <Text size="sm" c="dimmed" flex={1}>
            None yet. Set a lesson, a challenge or the net in your playground, for now or for later
            in the term.
          </Text>
          <div>
            <CsvButton path="results.csv">Results as CSV</CsvButton>
          </div>
        </div>
      )}
      {setting && <AssignForm onClose={() => setSetting(false)} />}
    </Panel>
  );
}
