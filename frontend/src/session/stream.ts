/** Follows the run on show over a WebSocket, and picks up where it left off after a break. */
import { loadDatasets } from "../api/catalogue";
import { address, answer, api, hasStatus, ofRun } from "../api/client";
import type { Wire } from "../api/types";
import { emptyCurves, extend, extendValidation, POINTS } from "../charts/curves";
import { useChartOptions, useHistory } from "../charts/store";
import { isActive, newerSettings, updateRun, useSession } from "./store";

const RETRY_MS = 1000;

/** Returns a function that stops following. */
export function follow(id: string, onDeleted: () => void): () => void {
  const curves = emptyCurves();
  let histograms: Wire["Histograms"] | null = null;
  let caughtUp = false; // the past ends with a status, and is drawn once, not replayed
  let socket: WebSocket | undefined;
  let stopped = false;

  function connect() {
    const url = address(`api/runs/${id}/stream`);
    url.protocol = url.protocol.replace("http", "ws");
    url.searchParams.set("after", String(curves.step.at(-1) ?? 0));
    url.searchParams.set("points", String(POINTS));
    url.searchParams.set("smoothing", String(useChartOptions.getState().smoothing));
    socket = new WebSocket(url);
    socket.onmessage = ({ data }) => receive(JSON.parse(data as string) as Wire["StreamMessage"]);
    socket.onclose = () => void recover();
  }

  function receive(message: Wire["StreamMessage"]) {
    if (message.type === "status") {
      if (!caughtUp) useHistory.setState({ curves, histograms });
      caughtUp = true;
      takeStatus(message);
    } else if (message.type === "histograms") {
      histograms = message;
      if (caughtUp) useHistory.setState({ histograms });
    } else {
      if (message.type === "metrics") extend(curves, message);
      else if (message.type === "validation") extendValidation(curves, message);
      if (caughtUp) useHistory.setState(({ version }) => ({ version: version + 1 }));
    }
  }

  /** A socket can't say why it closed, but a request can. */
  async function recover() {
    try {
      await refresh(id);
      setTimeout(() => stopped || connect(), RETRY_MS / 4);
    } catch (error) {
      if (!hasStatus(error, 404)) setTimeout(() => stopped || void recover(), RETRY_MS);
      else if (!stopped) onDeleted();
    }
  }

  connect();
  return () => {
    stopped = true;
    if (socket) socket.onmessage = socket.onclose = null;
    socket?.close();
  };
}

const refresh = async (id: string) => updateRun(await answer(api.GET("/api/runs/{id}", ofRun(id))));

function takeStatus(state: Wire["StatusMessage"]): void {
  const { run, stepping, stepsPerSecond: before } = useSession.getState();
  if (!run) return;
  const turned = state.status !== run.status || state.message !== run.message;
  const rate = (state.step - run.step) / (state.seconds - run.seconds);
  const steady = !turned && rate > 0 && Number.isFinite(rate);
  const { run: whole, ...progress } = state;
  useSession.setState({
    run: { ...run, ...whole, ...progress, ...newerSettings(run, whole ?? run) },
    stepsPerSecond: steady ? (rate + 2 * (before ?? rate)) / 3 : null,
    ...(turned && !stepping && { playing: isActive(state) }),
  });
  // A failure here shows as the page going offline.
  if (turned && run.progress !== null) loadDatasets().catch(() => {}); // a download may have ended
}
