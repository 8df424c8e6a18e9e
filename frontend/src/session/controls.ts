/**
 * Every command that reaches a run. A saved run changes only by a gesture aimed at it: the player's
 * buttons, a live setting's own control, or a rename. Anything else makes a new draft.
 */
import { dataset } from "../api/catalogue";
import { answer, api, aSecond, ofRun } from "../api/client";
import type { Blueprint, Run, Spec } from "../api/types";
import { clearHistory } from "../charts/store";
import { check } from "../draft/check";
import { amend, currentSpec, type Edit, taskOf } from "../draft/store";
import { copied, differences, dotted, type Path, setAt } from "../settings/paths";
import { isCosmetic, isLive } from "../settings/schema";
import { report } from "../ui/report";
import { isLeftToPage, PACE, paced } from "./pace";
import { command, unless, unlessTooLate } from "./queue";
import {
  type Fork,
  hasEnded,
  isActive,
  isFreshFork,
  isProvisional,
  type SavedWork,
  updateRun,
  useSession,
} from "./store";
import { follow } from "./stream";

const SMALL_BYTES = 256e6; // a larger net isn't built until Play asks for it
const RESTART_MS = 500; // so that a burst of edits while playing leaves one run, not one for each

const session = useSession.getState;
let unfollow = () => {};
let restart: number | undefined;

const fetchRun = (id: string) => answer(api.GET("/api/runs/{id}", ofRun(id)));
const halt = (id: string) =>
  answer(api.POST("/api/runs/{id}/pause", ofRun(id))).catch(unlessTooLate);
const discard = (id: string) =>
  answer(api.DELETE("/api/runs/{id}", ofRun(id))).catch(unlessTooLate);
const patch = async (id: string, body: Record<string, unknown>) =>
  updateRun(await answer(api.PATCH("/api/runs/{id}", { ...ofRun(id), body })));

// Which run is on show

export function refollow(): void {
  const { run } = session();
  unfollow();
  if (run) unfollow = follow(run.id, onDeleted);
}

export function show(run: Run | null, basis = run?.spec ?? null): void {
  clearTimeout(restart);
  clearHistory();
  const fresh = { startedHere: false, fork: null, stepsPerSecond: null, viewedStep: null };
  useSession.setState({ run, basis, ...fresh });
  refollow();
}

function onDeleted(): void {
  const { run } = session();
  if (run && !isProvisional(run) && location.hash.includes(run.id)) {
    report("This run has been deleted", "Its settings are still here, as a draft.");
  }
  show(null);
  useSession.setState({ playing: false });
  void preview();
}

/** Takes the run off show, to stay as the faint curve. It pauses only if this tab set it going. */
async function close(): Promise<void> {
  const { run, startedHere } = session();
  if (!run) return;
  show(null);
  if (isProvisional(run)) return void (await discard(run.id));
  if (isActive(run) && !startedHere) useSession.setState({ playing: false });
  const last = startedHere && !hasEnded(run) ? await halt(run.id) : run;
  if ((last ?? run).step) useSession.setState({ previous: { id: run.id, task: taskOf(run.spec) } });
}

export async function dropProvisional(): Promise<void> {
  const { run } = session();
  if (run && isProvisional(run)) await close();
}

/** Shows a saved run, with its settings as the draft. One that was training goes on, out of sight. */
export const openRun = (id: string) =>
  command("That run can't be opened", async () => {
    if (session().run?.id === id) return;
    const run = await fetchRun(id);
    if (run.owner && run.owner !== session().person) return location.replace(`#/class/${id}`);
    useSession.setState({ startedHere: false });
    await close();
    show(run);
    const { previous } = session();
    const parent = run.parent && { id: run.parent.id, task: taskOf(run.spec) };
    useSession.setState({
      playing: isActive(run),
      previous: parent ?? (previous?.id === id ? null : previous),
    });
    amend(run.spec, { undoable: true });
  });

/** Brings back the run that was on show beside this draft, if it is still there. */
export async function restore({ run: kept, previous = null }: SavedWork): Promise<void> {
  useSession.setState({ previous });
  const run = kept && (await fetchRun(kept.id).catch(unlessTooLate));
  if (!run) return;
  const { basis, startedHere = false, fork = null } = kept;
  show(run, basis);
  useSession.setState({ playing: isActive(run), startedHere, fork });
}

/** Brings into the draft whatever has changed in the run, from any tab, since the two last agreed. */
export function followRun(): void {
  const { run, basis } = session();
  const changed = run ? differences(basis, run.spec) : [];
  if (!run || !changed.length) return;
  amend(copied(changed, run.spec, currentSpec()));
  useSession.setState({ basis: run.spec });
}

// New drafts

async function createProvisional(spec: Spec, blueprint: Blueprint): Promise<Run> {
  const params = { query: { paused: true, provisional: true } };
  const run = await answer(api.POST("/api/runs", { body: paced(spec, blueprint), params }));
  show(run);
  return run;
}

/** Gives a draft without a run some initial weights to look at. If the player is on, it starts. */
async function previewDraft(): Promise<void> {
  const spec = currentSpec();
  const checked = await check(spec);
  if (session().run || !checked) return;
  if (checked.memory < SMALL_BYTES && dataset(spec.data.id)?.available) {
    // Under an assignment, the server may refuse a sound draft. Play says why.
    await createProvisional(spec, checked).catch(unless(409, 422));
  }
  clearTimeout(restart);
  if (session().playing) restart = window.setTimeout(() => session().playing && play(), RESTART_MS);
}

export const preview = () => command("The net can't be set up", previewDraft);

/** A saved run's name is its own, and isn't for the runs made from it. */
function leaveName(): void {
  const [{ run }, spec] = [session(), currentSpec()];
  if (run && !isProvisional(run) && spec.name === run.spec.name) amend({ ...spec, name: "" });
}

const startOver = () => close().then(previewDraft);

/** For a draft that came from elsewhere, or from undo. */
export const newDraft = () => command("The net can't be set up", startOver);

// Edits

/** For an edit made with a setting's own control, or in the builder. */
export const applyEdit = (edit: Edit) =>
  command("The run can't take that change", async () => {
    const { run } = session();
    const paths = edit.paths.filter((path) => dotted(path) !== "name"); // that is the next run's
    if (!run || isProvisional(run)) return startOver();
    if (!paths.length) return;
    const live = paths.every((path) => isLive(edit.spec, path));
    const fork = !(live && paths.every(isCosmetic)) && forkToEdit(run);
    if (fork) {
      await branch({ ...fork, changes: ask(paths, edit.spec, fork.changes) });
    } else if (!live) {
      leaveName();
      await startOver();
    } else if (!hasEnded(run)) {
      await patch(run.id, ask(paths, edit.spec, {}));
    } // after the end, it waits in the draft for Play or Train longer
  });

/** The request for these changes. Should it be refused, `followRun` takes them out of the draft. */
function ask(paths: Path[], spec: Spec, earlier: Fork["changes"]): Fork["changes"] {
  useSession.setState(({ basis }) => ({ basis: copied(paths, spec, basis) }));
  return copied(paths, spec, earlier);
}

export const rename = (name: string) =>
  command("The run can't be renamed", async () => {
    const { run } = session();
    if (run) await patch(run.id, { name });
  });

/** The live settings that were changed after the run had ended, and so aren't in it. */
export const unapplied = (run: Run, draft: Spec) =>
  differences(run.spec, draft)
    .filter((path) => isLive(draft, path) && dotted(path) !== "name")
    .filter((path) => !(dotted(path) === dotted(PACE) && isLeftToPage(draft)));

/** Goes on with the draft's live settings, to its length if that is more, or else twice as far. */
export function trainLonger(): Promise<void> {
  const [{ run }, draft] = [session(), currentSpec()];
  return command("The run can't go on", async () => {
    if (!run) return;
    const unit = draft.training.steps ? "steps" : "epochs";
    const had = Math.ceil(run.total_steps / (unit === "steps" ? 1 : run.steps_per_epoch));
    const wanted = draft.training[unit] ?? 0;
    const changes = copied(unapplied(run, draft), draft, {});
    await patch(run.id, setAt(changes, ["training", unit], wanted > had ? wanted : 2 * had));
    useSession.setState({ startedHere: true });
  });
}

// Forks

/** An edit while rewound forks the run there, and one before a fork's first step joins that fork. */
function forkToEdit(run: Run): Fork | null {
  const { viewedStep, fork } = session();
  if (viewedStep !== null) return { id: run.id, step: viewedStep, changes: {} };
  return isFreshFork(run) ? (fork ?? { id: run.id, step: run.step, changes: {} }) : null;
}

/** Shows a paused fork in place of the run, with its parent as the faint curve. */
async function branch(fork: Fork): Promise<void> {
  const { run, basis, playing } = session();
  if (!run || !basis) return;
  const { id, ...body } = fork;
  const params = { path: { id }, query: { paused: true } };
  const made = await answer(api.POST("/api/runs/{id}/fork", { params, body }));
  // The fork has the settings of that step, whatever waited in the draft.
  show(made, copied(unapplied(run, currentSpec()), currentSpec(), basis));
  const previous = { id, task: taskOf(made.spec) };
  useSession.setState({ fork, previous, playing: playing && !isActive(run) });
  if (isActive(run)) await halt(run.id);
  if (run.id === id) return;
  const replaced = await fetchRun(run.id).catch(unlessTooLate); // another tab may have used it
  if (replaced && isFreshFork(replaced) && !replaced.starred && !replaced.note)
    await discard(run.id);
}

export const forkAt = (step: number) =>
  command("The run can't be forked", async () => {
    const { run } = session();
    if (run) await branch({ id: run.id, step, changes: {} });
  });

// The player

/** Starts the draft's run in this way, after making one if need be. */
async function advance(start: (id: string) => Promise<unknown>): Promise<void> {
  const { run: onShow } = session();
  useSession.setState({ viewedStep: null });
  if (onShow && hasEnded(onShow)) {
    leaveName();
    await close();
  }
  const spec = currentSpec();
  const checked = session().run ? null : await check(spec);
  const run = session().run ?? (checked && (await createProvisional(spec, checked)));
  if (!run) return useSession.setState({ playing: false });
  clearTimeout(restart);
  await start(run.id);
  useSession.setState(({ run }) => ({
    run: run && { ...run, provisional: false },
    startedHere: true,
  }));
}

function setPlaying(playing: boolean): void {
  if (!session().setAside) useSession.setState({ playing });
}

/** A conflict is worth telling only if the run isn't where it was wanted. It may just have ended. */
async function request(id: string, action: "pause" | "resume"): Promise<void> {
  try {
    await answer(api.POST(`/api/runs/{id}/${action}`, ofRun(id)));
  } catch (error) {
    unlessTooLate(error);
    const run = await fetchRun(id).catch(unlessTooLate);
    if (run && (action === "pause" ? isActive(run) : run.status === "paused")) throw error;
  }
}

export function play(): void {
  setPlaying(true);
  void command("The run can't start", () => advance((id) => request(id, "resume")));
}

export function pause(): void {
  setPlaying(false);
  void command("The run can't be paused", async () => {
    const { run } = session();
    if (run && !isProvisional(run)) await request(run.id, "pause");
  });
}

export const toggle = () => (session().playing ? pause() : play());

async function takeStep(id: string): Promise<void> {
  const taken = answer(api.POST("/api/runs/{id}/step", { ...ofRun(id), body: { steps: 1 } }));
  useSession.setState({ stepping: true });
  // The first step may wait for a download, which mustn't hold up the other commands.
  await Promise.race([taken, aSecond()]).finally(() => useSession.setState({ stepping: false }));
}

export function step(): void {
  pause();
  void command("The step wasn't taken", () => advance(takeStep));
}

export function reset(): void {
  pause();
  void command("The run can't be reset", () => {
    leaveName();
    return startOver();
  });
}
