/** A sweep's varied settings and its scores as axes. */
import { lessIsBetter, type Measure } from "../compare/lines";
import { scoreOf, type Sweep } from "./useSweep";

export interface MapProps {
  sweep: Sweep;
  measure: Measure;
  focus: number | null;
  onFocus: (index: number | null) => void;
}

export interface Dimension {
  title: string;
  /** The distinct values in order, each with its place from 0 to 1. */
  ticks: { text: string; place: number }[];
  numeric: boolean;
  /** For each arm, the index of its tick. */
  of: (number | undefined)[];
}

/** Positive numbers that span more than a factor of ten are placed on a log scale. */
export function dimension(
  title: string,
  values: unknown[],
  text: (value: unknown) => string = String,
): Dimension {
  const keys = values.map((value) => JSON.stringify(value));
  const distinct = [...new Map(keys.map((key, i) => [key, values[i]])).values()].filter(
    (value) => value !== undefined,
  );
  let heights = distinct.map((_, i) => i);
  const numeric = distinct.every((value) => typeof value === "number");
  if (numeric) {
    const [least = 0] = distinct.sort((a, b) => a - b);
    heights = least > 0 && Math.max(...distinct) > 10 * least ? distinct.map(Math.log) : distinct;
  }
  const [low = 0, high = 0] = [heights[0], heights.at(-1)];
  const index = new Map(distinct.map((value, i) => [JSON.stringify(value), i]));
  return {
    title,
    numeric,
    ticks: heights.map((height, i) => ({
      text: text(distinct[i]),
      place: high > low ? (height - low) / (high - low) : 0.5,
    })),
    of: keys.map((key) => index.get(key)),
  };
}

export const variedSettings = ({ arms }: Sweep): Dimension[] =>
  Object.keys(arms[0]?.settings ?? {})
    .map((path) =>
      dimension(
        arms[0]?.wording[path]?.name ?? path,
        arms.map((arm) => arm.settings[path]),
        (value) => arms.find((arm) => arm.settings[path] === value)?.wording[path]?.value ?? "",
      ),
    )
    .filter(({ ticks }) => ticks.length > 1);

/** An arm that diverged has none: its mean would be that of its lucky seeds. */
export const means = ({ sweep, measure }: MapProps) =>
  sweep.arms.map((arm) => (arm.diverged ? undefined : (scoreOf(arm, measure).mean ?? undefined)));

/** From 0 for the worst arm to 1 for the best, by rank, so that one wild cost can't hide the rest. */
export function merits(props: MapProps): number[] {
  const scores = dimension("", means(props));
  const last = Math.max(1, scores.ticks.length - 1);
  return scores.of.map((i) =>
    i === undefined ? 0 : lessIsBetter(props.measure, props.sweep.metric) ? 1 - i / last : i / last,
  );
}
