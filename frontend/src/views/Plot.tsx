import type { ReactNode } from "react";
import { brief } from "./parts";
import classes from "./Plot.module.css";

/** Round numbers from `low` to `high`: three to six of them. */
function ticks(low: number, high: number): number[] {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * ([1, 2, 5].find((m) => (high - low) / (m * power) < 6) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

interface Props {
  /** Of both axes. */
  range: [number, number] | null;
  names: [string, string];
  label: string;
  children: ReactNode;
}

/** The largest square that fits, with an axis below and one on the left. */
export function Plot({ range, names, label, children }: Props) {
  const [low, high] = range ?? [0, 0];
  const marks = high > low ? ticks(low, high) : [];
  const axis = (side: "left" | "bottom", name: string) => (
    <div className={side === "left" ? classes.across : classes.up}>
      {marks.map((mark) => (
        <span key={mark} style={{ [side]: `${(100 * (mark - low)) / (high - low)}%` }}>
          {brief(mark)}
        </span>
      ))}
      <b>{name}</b>
    </div>
  );
  return (
    <div className={classes.plot} role="img" aria-label={label}>
      <div className={classes.area}>{children}</div>
      {axis("left", names[0])}
      {axis("bottom", names[1])}
    </div>
  );
}
