/** What doesn't come by the stream: the previous run, a zoom's detail, and earlier histograms. */
import { answer, api } from "../api/client";
import type { Run, Wire } from "../api/types";
import { currentSpec, taskOf } from "../draft/store";
import { isActive, useSession } from "../session/store";
import { type Curves, emptyCurves, extend, POINTS, type Range } from "./curves";
import { earlierStep, useChartOptions, useHistory } from "./store";

const NARROWEST_ZOOM = 4;
const MOMENTS = 12;
const QUICK_SECONDS = 2;

/** Null if the run is gone or the server is away: the charts do without. */
async function fetchCurves(id: string, steps?: { after: number; until: number }) {
  const query = { ...steps, points: POINTS, smoothing: useChartOptions.getState().smoothing };
  const request = api.GET("/api/runs/{id}/metrics", { params: { path: { id }, query } });
  const metrics = await answer(request).catch(() => null);
  if (!metrics) return null;
  const curves: Curves = { ...emptyCurves(), validation: metrics.validation };
  extend(curves, metrics);
  return curves;
}

function comparableRun(): string | null {
  const { previous } = useSession.getState();
  return previous?.task === taskOf(currentSpec()) ? previous.id : null;
}

export async function loadPrevious(): Promise<void> {
  const id = comparableRun();
  const previous = id ? await fetchCurves(id) : null;
  if (id === comparableRun()) useHistory.setState({ previous });
}

export async function zoomTo(range: Range | null): Promise<void> {
  const from = Math.max(0, Math.floor(range?.[0] ?? 0));
  const zoom: Range | null = range && [from, Math.max(from + NARROWEST_ZOOM, Math.ceil(range[1]))];
  useHistory.setState({ zoom, detail: null });
  const { run } = useSession.getState();
  if (!run || !zoom) return;
  const detail = await fetchCurves(run.id, { after: Math.max(0, from - 1), until: zoom[1] });
  if (zoom === useHistory.getState().zoom) useHistory.setState({ detail });
}

export const histogramsAt = (id: string, step: number) =>
  answer(api.GET("/api/runs/{id}/histograms/{step}", { params: { path: { id, step } } }));

let rewinding = false;

/** One request at a time, so that a drag of the timeline skips the steps that it has passed. */
export async function followEarlierStep(): Promise<void> {
  const [{ run }, step] = [useSession.getState(), earlierStep(useSession.getState())];
  if (!run || step === null) return useHistory.setState({ rewound: null });
  if (rewinding) return;
  rewinding = true;
  const rewound = await histogramsAt(run.id, step).catch(() => null);
  rewinding = false;
  const now = useSession.getState();
  if (now.run?.id === run.id && earlierStep(now) !== null) useHistory.setState({ rewound });
  if (now.run?.id !== run.id || earlierStep(now) !== step) await followEarlierStep();
}

/** Histograms from the run's start to now. A run too quick to have stored many is replayed. */
export async function fetchMoments(run: Run): Promise<Wire["Histograms"][]> {
  const params = { path: { id: run.id }, query: { points: MOMENTS } };
  const { histograms } = await answer(api.GET("/api/runs/{id}/histograms", { params }));
  const wanted = Math.min(MOMENTS, run.step + 1);
  if (histograms.length >= wanted || isActive(run) || run.seconds > QUICK_SECONDS)
    return histograms;
  const replayed = [];
  for (let i = 0; i < wanted; i++) {
    replayed.push(await histogramsAt(run.id, Math.round((run.step * i) / Math.max(1, wanted - 1))));
  }
  return replayed;
}
