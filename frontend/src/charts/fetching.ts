/** The curves that don't come by the stream: the previous run's, and the detail of a zoom. */
import { answer, api } from "../api/client";
import { currentSpec } from "../draft/store";
import { useSession } from "../session/store";
import { type Curves, emptyCurves, extend, POINTS, type Range } from "./curves";
import { useChartOptions, useHistory } from "./store";

const NARROWEST_ZOOM = 4;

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
  return previous?.data === currentSpec().data.id ? previous.id : null;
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
