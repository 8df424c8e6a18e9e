import { Awaited } from "../../ui/Awaited";
import { AssignmentPanel } from "./AssignmentPanel";
import { JoiningPanel } from "./JoiningPanel";
import classes from "./instructor.module.css";
import { useClassroom } from "./classroom";
import { SharingPanel } from "./Sharing";
import { Wall } from "./Wall";

/** The instructor's page: how to join, what is set, and how everyone is getting on. */
export function ClassPage() {
  const { data: classroom, error } = useClassroom();
  if (!classroom) return <Awaited error={error?.message} height={320} />;
  return (
    <div className={classes.page}>
      <JoiningPanel classroom={classroom} />
      <AssignmentPanel classroom={classroom} />
      <SharingPanel />
      <Wall classroom={classroom} />
    </div>
  );
}
