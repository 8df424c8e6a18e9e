/** Starting the page: load what the server offers, bring back the last visit, and wire the stores. */
import {
  followCompiling,
  loadActivations,
  loadCatalogue,
  loadDatasets,
  useCatalogue,
} from "../api/catalogue";
import { api, aSecond, ofRun, useConnection } from "../api/client";
import { loadPrevious, zoomTo } from "../charts/fetching";
import { useChartOptions, useHistory } from "../charts/store";
import { followIdentity, identify, useMe } from "../classroom/identity";
import { offerAssignment } from "../classroom/student/assignment";
import { check } from "../draft/check";
import { onGesture, useDraft } from "../draft/store";
import { readAddress, writeAddress } from "./address";
import { applyEdit, followRun, newDraft, preview, refollow, restore } from "./controls";
import { recall, rememberDraft, rememberTab } from "./persistence";
import { followPlugins, updatePlugins } from "./plugins";
import { command, usePending } from "./queue";
import { followRules } from "./rules";
import { isProvisional, useSession } from "./store";

/** A failure here has already set the state of the connection, which the page shows. */
async function retry(request: () => Promise<unknown>): Promise<void> {
  while (useConnection.getState() !== "no token") {
    try {
      return void (await request());
    } catch {
      await aSecond();
    }
  }
}

function leave(): void {
  rememberTab();
  const { run } = useSession.getState();
  if (run && isProvisional(run)) {
    void api.DELETE("/api/runs/{id}", { ...ofRun(run.id), keepalive: true });
  }
}

/** Between commands, the draft and the address follow the run. */
function settle(): void {
  if (usePending.getState()) return;
  followRun();
  writeAddress();
}

function wire(): void {
  onGesture((edit) => void (edit ? applyEdit(edit) : newDraft()));
  usePending.subscribe(settle);
  useDraft.subscribe(({ spec }, before) => {
    check(spec).catch(() => {}); // at once, whatever commands are waiting
    if (spec.data.id !== before.spec.data.id) void loadPrevious();
    rememberDraft();
  });
  useSession.subscribe((now, before) => {
    if (now.previous !== before.previous) void loadPrevious();
    if (now.run !== before.run) settle();
  });
  useChartOptions.subscribe((now, before) => {
    if (now.smoothing === before.smoothing) return;
    refollow();
    void zoomTo(useHistory.getState().zoom);
    void loadPrevious();
  });
  useConnection.subscribe((state) => {
    if (state === "offline") void retry(() => loadDatasets().then(updatePlugins)).then(preview);
  });
  addEventListener("hashchange", readAddress);
  addEventListener("pagehide", leave);
  document.addEventListener("visibilitychange", rememberTab); // phones discard tabs unannounced
}

export async function start(): Promise<void> {
  await retry(identify);
  const { classroom, role } = useMe.getState();
  if (role === "visitor") return;
  await retry(loadCatalogue);
  const [first] = useCatalogue.getState().presets;
  if (!first) return;
  const saved = recall();
  useDraft.setState(saved?.draft ?? { spec: first.spec });
  wire();
  if (saved) void command("The last run can't be opened", () => restore(saved));
  const hasWork = readAddress() || !!saved;
  if (classroom) followIdentity();
  if (role === "student") offerAssignment(hasWork);
  followRules();
  const shown = preview();
  void retry(loadActivations);
  void retry(followCompiling);
  void retry(followPlugins);
  await shown; // so that the cards appear with their shapes
}
