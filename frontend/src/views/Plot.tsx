import type { ReactNode } from "react";
import { brief } from "../ui/format";
import classes from "./Plot.module.css";

/** Round numbers from `low` to `high`: three to six of them. */
function ticks(low: number, high: number): number[] {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * ([1, 2, 5].find((m) => (high - low) / (m * power) < 6) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

export type Range = [low: number, high: number];

interface Props {
  range: Range | null;
  /** The upright axis, where it has a range of its own. The plot then fills its room. */
  rise?: { range: Range; mark: (value: number) => string };
  names: [string, string];
  label: string;
  children: ReactNode;
}

/** The largest square that fits, with an axis below and one on the left. */
export function Plot({ range, rise, names, label, children }: Props) {
  const across: Range = range ?? [0, 0];
  const axis = (side: "left" | "bottom", name: string, [low, high]: Range, write = brief) => (
    <div className={side === "left" ? classes.across : classes.up}>
      {(high > low ? ticks(low, high) : []).map((mark) => (
        <span key={mark} style={{ [side]: `${(100 * (mark - low)) / (high - low)}%` }}>
          {write(mark)}
        </span>
      ))}
      <b>{name}</b>
    </div>
  );
  return (
    <div className={classes.plot} data-wide={!!rise || undefined} role="img" aria-label={label}>
      <div className={classes.area}>{children}</div>
      {axis("left", names[0], across)}
      {axis("bottom", names[1], rise?.range ?? across, rise?.mark)}
    </div>
  );
}
