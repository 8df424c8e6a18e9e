/** Axes, curves over them, and keys that say what the colours mean. */
import type { ReactNode } from "react";
import { classColour, css, diverging, useScheme } from "../theme/colours";
import { brief, count, minus } from "../ui/format";
import classes from "./Plot.module.css";
import { useClasses } from "./subject";
import keys from "./views.module.css";

/** Round numbers from `low` to `high`: three to six of them. */
function ticks(low: number, high: number): number[] {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * ([1, 2, 5].find((m) => (high - low) / (m * power) < 6) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 7 });

/** Ticks are round, so all their digits are few, and neighbours such as 1001 and 1002 differ. */
function tickLabel(value: number): string {
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e15) return brief(value);
  return minus(size < 1e4 ? String(Number(value.toPrecision(7))) : compact.format(value));
}

/** The axes of 2-D data. Neither is called y, which is the label. */
export const AXES: [string, string] = ["x₁", "x₂"];

export type Range = [low: number, high: number];

interface Props {
  range: Range | null;
  /** The upright axis, where it has a range of its own. The plot then fills its room. */
  rise?: { range: Range; mark: (value: number) => string };
  names: [string, string];
  label: string;
  /** Whether it holds controls. */
  interactive?: boolean;
  children: ReactNode;
}

/** The largest square that fits, with an axis below and one on the left. */
export function Plot({ range, rise, names, label, interactive, children }: Props) {
  const across: Range = range ?? [0, 0];
  const axis = (side: "left" | "bottom", name: string, [low, high]: Range, write = tickLabel) => (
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
    <div
      className={classes.plot}
      data-wide={!!rise || undefined}
      role={interactive ? "group" : "img"}
      aria-label={label}
    >
      <div className={classes.area}>{children}</div>
      {axis("left", names[0], across)}
      {axis("bottom", names[1], rise?.range ?? across, rise?.mark)}
    </div>
  );
}

export interface Line {
  name: string;
  colour: string;
  points: [x: number, y: number][];
  dashed?: boolean;
  filled?: boolean;
  /** Each point by itself, as wide as the line would be. */
  dots?: boolean;
  width?: number;
}

interface LinesProps {
  lines: Line[];
  across: Range;
  up: Range;
  names: [string, string];
  label: string;
  mark?: (height: number) => string;
}

const share = (value: number, [low, high]: Range) =>
  Math.min(200, Math.max(-100, (100 * (value - low)) / (high - low || 1)));

export function Lines({ lines, across, up, names, label, mark = tickLabel }: LinesProps) {
  return (
    <Plot range={across} rise={{ range: up, mark }} names={names} label={label}>
      <svg viewBox="0 0 100 100" width="100%" height="100%" preserveAspectRatio="none">
        {lines.map(({ name, colour, points, dashed, filled, dots, width }) => (
          <path
            key={name}
            d={points
              .map(([x, y]) => `${share(x, across)} ${100 - share(y, up)}`)
              .map((at, i) => (dots ? `M${at}h0` : `${i ? "L" : "M"}${at}`))
              .join("")}
            fill={filled ? colour : "none"}
            fillOpacity={0.3}
            stroke={colour}
            strokeWidth={width ?? (dashed || filled ? 1.2 : 1.8)}
            strokeDasharray={dashed ? "3 3" : undefined}
            strokeLinejoin="round"
            strokeLinecap={width ? "round" : undefined}
            vectorEffect="non-scaling-stroke"
          />
        ))}
      </svg>
    </Plot>
  );
}

export function LineKey({ lines }: { lines: Line[] }) {
  return (
    <span className={keys.keys}>
      {lines.map(({ name, colour }) => (
        <span key={name} className={keys.key}>
          <i style={{ background: colour }} />
          {name}
        </span>
      ))}
    </span>
  );
}

export function ColourScale({ from, to }: { from: string; to: string }) {
  const scheme = useScheme();
  const stops = [-1, 0, 1].map((value) => css(diverging(value, scheme)));
  return (
    <span className={keys.key}>
      {from}
      <i className={keys.ramp} style={{ background: `linear-gradient(90deg, ${stops.join()})` }} />
      {to}
    </span>
  );
}

/** As many classes as have a colour of their own. */
export const MOST_COLOURED = 10;

export function ClassKey() {
  const names = useClasses();
  return (
    <span className={keys.keys}>
      {names.slice(0, MOST_COLOURED).map((name, i) => (
        <span key={name} className={keys.key} title={name}>
          <i style={{ background: css(classColour(i)) }} />
          <span>{name}</span>
        </span>
      ))}
      {names.length > MOST_COLOURED && `the first ${MOST_COLOURED} of ${count(names.length)}`}
    </span>
  );
}
