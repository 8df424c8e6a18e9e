/** A run's curves as the page holds them: growing in place, and never past a bound. */
import type { Wire } from "../api/types";

/** How many points to ask the server for. */
export const POINTS = 4000;
export const MOST_HELD = 3 * POINTS;

export type Values = (number | null)[];

const SERIES = [
  "cost",
  "accuracy",
  "smooth_cost",
  "smooth_accuracy",
  "penalty",
  "learning_rate",
] as const;

export type Series = (typeof SERIES)[number];

export interface Curves extends Record<Series, Values> {
  step: number[];
  /** A task's own series, smoothed, by name. */
  own: Record<string, Values>;
  validation: Wire["Curves"];
}

// prettier-ignore
export const emptyCurves = (): Curves => ({
  step: [], cost: [], accuracy: [], smooth_cost: [], smooth_accuracy: [], penalty: [], learning_rate: [],
  own: {}, validation: { step: [], cost: [], accuracy: [], series: {} },
});

/** The indices of both ends and, for equal stretches of `x`, of the lowest and highest `y`. */
export function extremes(x: number[], y: Values, stretches: number): number[] {
  if (x.length <= 2 * stretches) return [...x.keys()];
  const first = x[0] ?? 0;
  const width = ((x.at(-1) ?? 0) - first + 1) / stretches;
  const lowest: number[] = [];
  const highest: number[] = [];
  y.forEach((value, i) => {
    if (value === null) return;
    const stretch = Math.floor(((x[i] ?? 0) - first) / width);
    if (value < (y[(lowest[stretch] ??= i)] ?? value)) lowest[stretch] = i;
    if (value > (y[(highest[stretch] ??= i)] ?? value)) highest[stretch] = i;
  });
  return ascending([0, x.length - 1, ...Object.values(lowest), ...Object.values(highest)]);
}

const ascending = (indices: number[]) => [...new Set(indices)].sort((a, b) => a - b);

export const pick = <T>(values: T[], indices: number[]) => indices.map((i) => values[i] as T);

/** A series that begins late has no values for the `known` steps before. */
function extendOwn(own: Record<string, Values>, known: number, more: Record<string, Values> = {}) {
  for (const [name, values] of Object.entries(more))
    (own[name] ??= Array<null>(known).fill(null)).push(...values);
}

export function extend(curves: Curves, more: Wire["MetricsMessage" | "Metrics"]): void {
  const smooth = more.smooth_series ?? {};
  extendOwn(curves.own, curves.step.length, { ...more.series, ...smooth });
  curves.step.push(...more.step);
  for (const name of SERIES) {
    const values = more[name] ?? null;
    curves[name].push(...(Array.isArray(values) ? values : more.step.map(() => values)));
  }
  if (curves.step.length <= MOST_HELD) return;
  const { step, cost, accuracy } = curves;
  const kept = ascending([cost, accuracy].flatMap((values) => extremes(step, values, POINTS / 4)));
  curves.step = pick(step, kept);
  for (const name of SERIES) curves[name] = pick(curves[name], kept);
  for (const [name, values] of Object.entries(curves.own)) curves.own[name] = pick(values, kept);
}

/** After a break in the stream, a validation may come a second time. */
export function extendValidation({ validation }: Curves, more: Wire["Curves"]): void {
  const fresh = more.step.findIndex((step) => step > (validation.step.at(-1) ?? 0));
  if (fresh < 0) return;
  const own = Object.entries(more.series ?? {}).map(
    ([name, all]) => [name, all.slice(fresh)] as const,
  );
  extendOwn((validation.series ??= {}), validation.step.length, Object.fromEntries(own));
  validation.step.push(...more.step.slice(fresh));
  validation.cost.push(...more.cost.slice(fresh));
  validation.accuracy.push(...more.accuracy.slice(fresh));
}

export type Range = [from: number, to: number];

export interface Line {
  x: number[];
  y: Values;
}

/** What to draw of a line: the part in view, with at most two points to a pixel. */
export function visible({ x, y }: Line, [from, to]: Range, pixels: number): Line {
  // One point beyond each edge, so that the line runs on out of view.
  const start = Math.max(
    0,
    x.findLastIndex((step) => step <= from),
  );
  const end = x.findIndex((step) => step >= to) + 1 || x.length;
  const part = { x: x.slice(start, end), y: y.slice(start, end) };
  const kept = extremes(part.x, part.y, Math.ceil(pixels / 2));
  return { x: pick(part.x, kept), y: pick(part.y, kept) };
}

/** A series, with finer `detail` in place of the steps that it covers. */
export function line(
  curves: Curves,
  name: Series | { own: string },
  detail: Curves | null = null,
): Line {
  const values = (of: Curves) => (typeof name === "string" ? of[name] : (of.own[name.own] ?? []));
  if (!detail?.step.length) return { x: curves.step, y: values(curves) };
  const [first = 0, last = 0] = [detail.step[0], detail.step.at(-1)];
  const before = curves.step.findLastIndex((step) => step < first) + 1;
  const after = curves.step.findLastIndex((step) => step <= last) + 1;
  return {
    x: curves.step.toSpliced(before, after - before, ...detail.step),
    y: values(curves).toSpliced(before, after - before, ...values(detail)),
  };
}
