import { Group, SegmentedControl, Text } from "@mantine/core";
import { useState } from "react";
import { useConnection } from "../../api/client";
import { Awaited } from "../../ui/Awaited";
import { Panel } from "../../ui/Panel";
import { PauseButton } from "../Pause";
import { AssignmentDialog } from "./AssignmentDialog";
import { AssignmentPanel } from "./AssignmentPanel";
import { useClassroom } from "./classroom";
import { Gradebook } from "./Gradebook";
import classes from "./instructor.module.css";
import { JoiningPanel } from "./JoiningPanel";
import { SharingPanel } from "./Sharing";
import { Wall } from "./Wall";

/** The instructor's page: how to join, what is set, and how everyone is getting on. */
export function ClassPage() {
  const { data: classroom, error } = useClassroom();
  const [view, setView] = useState("Wall");
  const [opened, setOpened] = useState<string>();
  if (!classroom) return <Awaited error={error?.message} height={320} />;
  const assignment = classroom.assignments.find(({ id }) => id === opened);
  const online = classroom.students.filter(({ online }) => online).length;
  const views = ["Wall", "Gradebook"];
  const actions = (
    <Group gap="xs" wrap="nowrap">
      <SegmentedControl size="xs" aria-label="View" data={views} value={view} onChange={setView} />
      <PauseButton />
    </Group>
  );
  return (
    <div className={classes.page}>
      <JoiningPanel classroom={classroom} />
      <AssignmentPanel classroom={classroom} onOpen={setOpened} />
      <SharingPanel />
      <Panel
        title="Students"
        help="classroom"
        note={<Presence online={online} />}
        actions={actions}
      >
        {view === "Wall" ? <Wall classroom={classroom} /> : <Gradebook onOpen={setOpened} />}
      </Panel>
      {assignment && (
        <AssignmentDialog assignment={assignment} onClose={() => setOpened(undefined)} />
      )}
    </div>
  );
}

function Presence({ online }: { online: number }) {
  if (useConnection() === "offline") return "Reconnecting: the server doesn’t answer.";
  return online > 0 && <Text span inherit visibleFrom="xs">{`${online} online`}</Text>;
}
