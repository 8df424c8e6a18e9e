import { useEffect, useRef, useState } from "react";
import type { Wire } from "../api/types";
import { SweepResults } from "../sweeps/SweepResults";
import { useSweep } from "../sweeps/useSweep";
import { Awaited } from "../ui/Awaited";
import { Panel } from "../ui/Panel";
import { ArmViews } from "./ArmViews";
import { Explanation } from "./Explanation";
import classes from "./lessons.module.css";
import { Outcome } from "./Outcome";

interface Props {
  lesson: Wire["LessonEntry"];
  id: string;
  /** It has just been started, so the page scrolls to it. */
  fresh: boolean;
}

/** A lesson's sweep: live curves, and once it ends, the outcome, the pictures and the reasons. */
export function Experiment({ lesson, id, fresh }: Props) {
  const { sweep, error } = useSweep(id);
  const ref = useRef<HTMLDivElement>(null);
  const [unfolded, setUnfolded] = useState(false);
  const status = sweep?.status;
  useEffect(() => {
    if (fresh) ref.current?.scrollIntoView();
  }, [fresh, status]);
  if (!sweep) return <Awaited error={error} height={200} />;
  const finished = sweep.status === "finished";
  const results = { sweep, firstMeasure: lesson.curve ?? undefined };
  const view = finished ? lesson.view : "curves";
  return (
    <div ref={ref} className={classes.experiment}>
      {finished && <Outcome lesson={lesson} sweep={id} />}
      {finished && (
        <p className={classes.watch}>
          <b>Look.</b> {lesson.watch}
        </p>
      )}
      {view === "curves" ? (
        <Panel title="Curves" note={!finished && sweep.status}>
          <SweepResults {...results} curvesOnly />
        </Panel>
      ) : (
        <ArmViews view={view} arms={sweep.arms} />
      )}
      {sweep.status !== "running" && <Explanation lesson={lesson} />}
      <details onToggle={({ currentTarget }) => setUnfolded(currentTarget.open)}>
        <summary>More about these runs</summary>
        {unfolded && (
          <Panel title="All scores">
            <SweepResults {...results} />
          </Panel>
        )}
      </details>
    </div>
  );
}
