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
import { openLink } from "../draft/sharing";
import { currentSpec, useDraft } from "../draft/store";
import { followDraft, refollow, restore } from "./controls";
import { recall, rememberDraft, rememberTab } from "./memory";
import { command } from "./queue";
import { followRules } from "./rules";
import { isProvisional, useSession } from "./store";

/** A failure here has already set the state of the connection, which the page shows. */
async function insist(request: () => Promise<unknown>): Promise<void> {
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
  const session = useSession.getState();
  if (session.run && isProvisional(session)) {
    void api.DELETE("/api/runs/{id}", { ...ofRun(session.run.id), keepalive: true });
  }
}

function wire(): void {
  useDraft.subscribe(({ spec }, before) => {
    check(spec).catch(() => {}); // at once, whatever commands are waiting
    void followDraft();
    if (spec.data.id !== before.spec.data.id) void loadPrevious();
    rememberDraft();
  });
  useSession.subscribe((now, before) => {
    if (now.previous !== before.previous) void loadPrevious();
  });
  useChartOptions.subscribe((now, before) => {
    if (now.smoothing === before.smoothing) return;
    refollow();
    void zoomTo(useHistory.getState().zoom);
    void loadPrevious();
  });
  useConnection.subscribe((state) => {
    if (state === "offline") void insist(loadDatasets).then(followDraft);
  });
  addEventListener("hashchange", openLink);
  addEventListener("pagehide", leave);
  document.addEventListener("visibilitychange", rememberTab); // phones discard tabs unannounced
}

export async function start(): Promise<void> {
  await insist(identify);
  const { classroom, role } = useMe.getState();
  if (role === "visitor") return;
  await insist(loadCatalogue);
  const [first] = useCatalogue.getState().presets;
  if (!first) return;
  const saved = recall();
  useDraft.setState(saved?.draft ?? { spec: first.spec });
  openLink();
  wire();
  if (saved) void command("The last run can't be opened", () => restore(saved));
  if (classroom) followIdentity();
  if (role === "student") offerAssignment(!!saved || useDraft.getState().past.length > 0);
  followRules();
  void followDraft();
  void insist(loadActivations);
  void insist(followCompiling);
  await check(currentSpec()).catch(() => {}); // so that the cards appear with their shapes
}
