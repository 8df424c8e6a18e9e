import type { Wire } from "../api/types";
import { Results } from "../sweeps/SweepResults";
import { useSweep } from "../sweeps/useSweep";
import { Awaited } from "../ui/Dialog";
import { Panel } from "../ui/Panel";
import { ArmView } from "./ArmView";
import classes from "./lessons.module.css";
import { Outcome } from "./Outcome";

/** A lesson's sweep: live curves, and once it ends, the outcome and the lesson's own view. */
export function Experiment({ lesson, id }: { lesson: Wire["LessonEntry"]; id: string }) {
  const { sweep, error } = useSweep(id);
  if (!sweep) return <Awaited error={error} height={200} />;
  const finished = sweep.status === "finished";
  return (
    <div className={classes.experiment}>
      {finished && <Outcome lesson={lesson} sweep={id} />}
      <p className={classes.watch}>
        <b>Watch.</b> {lesson.watch}
      </p>
      {finished && lesson.view !== "curves" && <ArmView view={lesson.view} arms={sweep.arms} />}
      <Panel title="Curves" note={sweep.status}>
        <Results sweep={sweep} measure={lesson.curve ?? undefined} />
      </Panel>
    </div>
  );
}
