/** A sweep's varied settings as axes. */
import { valueText } from "../compare/settings";
import type { Arm } from "./useSweep";

export interface Dimension {
  title: string;
  /** The distinct values in order, each with its place from 0 to 1. */
  ticks: { text: string; place: number }[];
  /** For each arm, the index of its tick. */
  of: (number | undefined)[];
}

/** Positive numbers that span more than a factor of ten are placed on a log scale. */
export function dimension(title: string, values: unknown[], text = valueText): Dimension {
  const keys = values.map((value) => JSON.stringify(value));
  const distinct = [...new Map(keys.map((key, i) => [key, values[i]])).values()].filter(
    (value) => value !== undefined,
  );
  let heights = distinct.map((_, i) => i);
  if (distinct.every((value) => typeof value === "number")) {
    const [least = 0] = distinct.sort((a, b) => a - b);
    heights = least > 0 && Math.max(...distinct) > 10 * least ? distinct.map(Math.log) : distinct;
  }
  const [low = 0, high = 0] = [heights[0], heights.at(-1)];
  const index = new Map(distinct.map((value, i) => [JSON.stringify(value), i]));
  return {
    title,
    ticks: heights.map((height, i) => ({
      text: text(distinct[i]),
      place: high > low ? (height - low) / (high - low) : 0.5,
    })),
    of: keys.map((key) => index.get(key)),
  };
}

export const variedSettings = (arms: Arm[]): Dimension[] =>
  Object.keys(arms[0]?.settings ?? {})
    .map((path) =>
      dimension(
        path,
        arms.map((arm) => arm.settings[path]),
      ),
    )
    .filter(({ ticks }) => ticks.length > 1);
