import { useEffect, useRef } from "react";
import type { Wire } from "../api/types";
import { SweepResults } from "../sweeps/SweepResults";
import { useSweep } from "../sweeps/useSweep";
import { Awaited } from "../ui/Awaited";
import { Panel } from "../ui/Panel";
import { ArmViews } from "./ArmViews";
import classes from "./lessons.module.css";
import { Outcome } from "./Outcome";

interface Props {
  lesson: Wire["LessonEntry"];
  id: string;
  /** It has just been started, so the page scrolls to it. */
  fresh: boolean;
}

/** A lesson's sweep: live curves, and once it ends, the outcome and the lesson's own view. */
export function Experiment({ lesson, id, fresh }: Props) {
  const { sweep, error } = useSweep(id);
  const ref = useRef<HTMLDivElement>(null);
  const status = sweep?.status;
  useEffect(() => {
    if (fresh) ref.current?.scrollIntoView();
  }, [fresh, status]);
  if (!sweep) return <Awaited error={error} height={200} />;
  const finished = sweep.status === "finished";
  return (
    <div ref={ref} className={classes.experiment}>
      {finished && <Outcome lesson={lesson} sweep={id} />}
      <p className={classes.watch}>
        <b>Watch.</b> {lesson.watch}
      </p>
      {finished && lesson.view !== "curves" && <ArmViews view={lesson.view} arms={sweep.arms} />}
      <Panel title="Curves" note={sweep.status}>
        <SweepResults sweep={sweep} firstMeasure={lesson.curve ?? undefined} />
      </Panel>
    </div>
  );
}
