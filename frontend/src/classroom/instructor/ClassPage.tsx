import { useRefreshed } from "../../compare/useRefreshed";
import { Awaited } from "../../ui/Awaited";
import { AssignmentPanel } from "./AssignmentPanel";
import { DoorPanel } from "./DoorPanel";
import classes from "./instructor.module.css";
import { loadRoom, useRoom } from "./room";
import { SharingPanel } from "./Sharing";
import { Wall } from "./Wall";

const REFRESH_MS = 5000;

/** The instructor's page: how to join, what is set, and how everyone is getting on. */
export function ClassPage() {
  const { error } = useRefreshed("room", loadRoom, () => true, REFRESH_MS);
  const room = useRoom();
  if (!room) return <Awaited error={error} height={320} />;
  return (
    <div className={classes.page}>
      <DoorPanel room={room} />
      <AssignmentPanel room={room} />
      <SharingPanel />
      <Wall room={room} />
    </div>
  );
}
