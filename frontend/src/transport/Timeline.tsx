import type { CSSProperties, ReactNode } from "react";
import { toggle } from "../session/controls";
import { rewindTo, useSession } from "../session/store";
import { count } from "../ui/format";
import classes from "./Timeline.module.css";

/** Over the progress bar. Pointed at or focused, it opens out to span just the steps taken. */
export function Timeline({ children }: { children: ReactNode }) {
  const { run, viewedStep } = useSession();
  if (!run?.step || run.status === "queued" || run.status === "failed") return children;
  if (run.step === run.opened_at) return children; // a file holds no earlier weights
  const step = viewedStep ?? run.step;
  const shares = { "--done": run.step / run.total_steps, "--viewed": step / run.step };
  return (
    <div
      className={classes.timeline}
      style={shares as CSSProperties}
      data-rewound={viewedStep !== null || undefined}
    >
      {children}
      <div className={classes.past} />
      <input
        type="range"
        aria-label="Timeline"
        aria-valuetext={`Step ${count(step)}`}
        title="Drag to rewind"
        min={0}
        max={run.step}
        value={step}
        onChange={({ target }) => rewindTo(Math.max(target.valueAsNumber, run.opened_at ?? 0))}
        onKeyDown={({ key, repeat }) => key === " " && !repeat && toggle()}
      />
      <div className={classes.thumb} />
    </div>
  );
}
