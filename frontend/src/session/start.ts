/** Starting the page: load what the server offers, bring back the last visit, and wire the stores. */
import { loadActivations, loadCatalogue, useCatalogue } from "../api/catalogue";
import { answer, api, ofRun, useConnection } from "../api/client";
import type { Spec } from "../api/types";
import { loadPrevious, zoomTo } from "../charts/fetching";
import { useChartOptions, useHistory } from "../charts/store";
import { check } from "../draft/check";
import { openLink } from "../draft/sharing";
import { currentSpec, type Draft, useDraft } from "../draft/store";
import { wholeSpec } from "../settings/schema";
import { followDraft, refollow, restore } from "./controls";
import { isUntouched, useSession } from "./store";

const KEY = "nablab-page";
const RETRY_MS = 1000;

interface Saved {
  draft: Draft;
  run?: { id: string; basis: Spec };
  previousId?: string | null;
}

/** A tab keeps its own run and history. A new tab starts from the last draft of any. */
function save(): void {
  const draft = useDraft.getState();
  const { run, basis, previousId, playing } = useSession.getState();
  const kept = run && basis && (playing || !isUntouched(run)) ? { id: run.id, basis } : undefined;
  sessionStorage.setItem(KEY, JSON.stringify({ draft, run: kept, previousId } satisfies Saved));
  localStorage.setItem(KEY, JSON.stringify({ draft: { ...draft, past: [], future: [] } }));
}

function recall(): Saved | null {
  try {
    const text = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
    if (!text) return null;
    const saved = JSON.parse(text) as Saved;
    const { spec, past, future } = saved.draft;
    const draft = {
      spec: wholeSpec(spec),
      past: past.map(wholeSpec),
      future: future.map(wholeSpec),
    };
    return { ...saved, draft };
  } catch {
    return null; // saved by a nablab with other settings
  }
}

/** The run that was only made to be looked at shouldn't outlive the page. */
function leave(): void {
  const { run, playing } = useSession.getState();
  if (run && !playing && isUntouched(run)) {
    void api.DELETE("/api/runs/{id}", { ...ofRun(run.id), keepalive: true });
  }
  save();
}

const wait = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));

/** Whatever fails here has already set the state of the connection, which the page shows. */
async function insist(request: () => Promise<unknown>): Promise<void> {
  while (useConnection.getState() !== "no token") {
    try {
      return void (await request());
    } catch {
      await wait();
    }
  }
}

export async function start(): Promise<void> {
  await insist(loadCatalogue);
  const [first] = useCatalogue.getState().presets;
  if (!first) return;
  const saved = recall();
  useDraft.setState(saved?.draft ?? { spec: first.spec });
  openLink();

  useDraft.subscribe(({ spec }) => {
    check(spec).catch(() => {}); // at once, whatever commands are waiting
    void followDraft();
    save();
  });
  useSession.subscribe((now, before) => {
    if (now.previousId !== before.previousId) void loadPrevious();
  });
  useChartOptions.subscribe((now, before) => {
    if (now.smoothing === before.smoothing) return;
    refollow();
    void zoomTo(useHistory.getState().zoom);
    void loadPrevious();
  });
  useConnection.subscribe((state) => {
    if (state === "offline") void insist(() => answer(api.GET("/api/status"))).then(followDraft);
  });
  addEventListener("hashchange", openLink);
  addEventListener("pagehide", leave);

  useSession.setState({ previousId: saved?.previousId ?? null });
  if (saved?.run) void restore(saved.run.id, saved.run.basis);
  void followDraft();
  void insist(loadActivations);
  await check(currentSpec()).catch(() => {}); // so that the cards appear with their shapes
}
