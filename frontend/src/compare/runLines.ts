/** The curves of compared runs. A fork shares its parent's up to the step where it branches off. */
import { answer, api, ofRun } from "../api/client";
import type { Run, Wire } from "../api/types";
import { isCost, type Line, type Measure } from "./lines";

const POINTS = 600;

export interface Compared {
  run: Run;
  metrics: Wire["Metrics"];
  revisions: Wire["WordedRevision"][];
}

export async function loadCompared(ids: string[]): Promise<Compared[]> {
  const runs = await Promise.all(ids.map((id) => answer(api.GET("/api/runs/{id}", ofRun(id)))));
  // The same for all, so that equal steps give equal curves, and little enough for the shortest.
  const steps = runs.map(({ step }) => step).filter(Boolean);
  const smoothing = 1 - 1 / Math.max(1, Math.min(1000, Math.min(...steps) / 50));
  return Promise.all(
    runs.map(async (run) => {
      const params = { path: { id: run.id }, query: { points: POINTS, smoothing } };
      const [metrics, revisions] = await Promise.all([
        answer(api.GET("/api/runs/{id}/metrics", { params })),
        answer(api.GET("/api/runs/{id}/revisions", ofRun(run.id))),
      ]);
      return { run, metrics, revisions };
    }),
  );
}

/** Passes over the data, each step counting by the batch size that it had. */
const epochAt = ({ revisions }: Compared, step: number) =>
  revisions.reduce((epochs, { step: from, steps_per_epoch }, i) => {
    const to = Math.min(step, revisions[i + 1]?.step ?? step);
    return epochs + Math.max(0, to - from) / steps_per_epoch;
  }, 0);

const parentAmong = (all: Compared[], { run }: Compared) =>
  all.find((other) => other.run.id === run.parent?.id);

/** A fork has timed only its own steps. Without its parent, those before count as much. */
function secondsAt(all: Compared[], one: Compared, step: number): number {
  const { run } = one;
  const forked = run.parent?.step ?? 0;
  const perStep = run.seconds / Math.max(1, run.step - forked);
  const parent = parentAmong(all, one);
  if (!parent) return step * perStep;
  return secondsAt(all, parent, Math.min(step, forked)) + Math.max(0, step - forked) * perStep;
}

/** Each run is thinned in its own way, so a fork takes the shared points from its parent. */
function points(all: Compared[], one: Compared, measure: Measure): [number, number | null][] {
  const { metrics, run } = one;
  const name = isCost(measure) ? "cost" : "accuracy";
  const [steps, values] = measure.startsWith("validation")
    ? [metrics.validation.step, metrics.validation[name]]
    : [metrics.step, metrics[`smooth_${name}`]];
  const parent = parentAmong(all, one);
  const forked = (parent && run.parent?.step) ?? 0;
  return [
    ...(parent ? points(all, parent, measure).filter(([step]) => step <= forked) : []),
    ...steps.flatMap((step, i): [number, number | null][] =>
      step > forked ? [[step, values?.[i] ?? null]] : [],
    ),
  ];
}

export function curveOf(
  all: Compared[],
  one: Compared,
  measure: Measure,
): Pick<Line, "x" | "value"> {
  const drawn = points(all, one, measure);
  const step = drawn.map(([at]) => at);
  const epoch = step.map((at) => epochAt(one, at));
  const time = step.map((at) => secondsAt(all, one, at));
  return { x: { step, epoch, time }, value: drawn.map(([, value]) => value) };
}
