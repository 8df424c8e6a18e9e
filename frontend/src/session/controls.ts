/** Play, pause and step, and keeping the run in line with the draft. */
import { dataset } from "../api/catalogue";
import { answer, api, aSecond, hasStatus, ofRun } from "../api/client";
import type { Run, Spec, Wire } from "../api/types";
import { clearHistory } from "../charts/store";
import { check } from "../draft/check";
import { currentSpec, load, taskOf, useDraft } from "../draft/store";
import { differences, dotted, getAt, type Path, setAt } from "../settings/paths";
import { fieldAt, wholeSpec } from "../settings/schema";
import { command, unless, unlessTooLate } from "./queue";
import {
  absorb,
  hasEnded,
  isActive,
  isFreshFork,
  isProvisional,
  isUntouched,
  useSession,
  type Workbench,
} from "./store";
import { follow } from "./stream";

type Part = Record<string, unknown>;

const SMALL_BYTES = 256e6; // a larger net isn't built until Play asks for it
const GLIMPSE_MS = 1000;
const PACE = "training.steps_per_second";

const session = useSession.getState;
let unfollow = () => {};
let restartedAt = -Infinity;
let forkChanges: Part = {}; // all that was asked of the fork that this page made last

const halt = (id: string) =>
  answer(api.POST("/api/runs/{id}/pause", ofRun(id))).catch(unlessTooLate);

export function refollow(): void {
  const { run } = session();
  unfollow();
  if (run) unfollow = follow(run.id, dropDeleted);
}

export function show(run: Run | null, basis: Spec | null, own = false): void {
  clearHistory();
  useSession.setState({ run, basis, own, stepsPerSecond: null, viewedStep: null });
  refollow();
}

function dropDeleted(): void {
  show(null, null);
  useSession.setState({ playing: false });
  void followDraft();
}

/** Sets the run aside, paused, to be reopened from the list. One that never got going is deleted. */
async function retire(): Promise<void> {
  const { run, own } = session();
  if (!run) return;
  const glimpsed = isActive(run) && performance.now() - restartedAt < GLIMPSE_MS;
  show(null, null);
  const last = hasEnded(run) ? run : await halt(run.id);
  if (own && (glimpsed || (last && (isUntouched(last) || isFreshFork(last))))) {
    await answer(api.DELETE("/api/runs/{id}", ofRun(run.id))).catch(unlessTooLate);
  } else if ((last ?? run).step) {
    useSession.setState({ previous: { id: run.id, task: taskOf(run.spec) } });
  }
}

export async function dropProvisional(): Promise<void> {
  if (isProvisional(session())) await retire();
}

async function begin(spec: Spec, paused: boolean): Promise<Run> {
  const params = { query: { paused, provisional: paused } };
  const run = await answer(api.POST("/api/runs", { body: spec, params }));
  restartedAt = -Infinity;
  show(run, spec, true);
  return run;
}

/** `onto`, with what `from` has at these places. */
const copied = <T>(paths: Path[], from: Spec, onto: T) =>
  paths.reduce((part, path) => setAt(part, path, getAt(from, path)), onto);

/** Shows a paused fork in place of the run, with its parent as the faint curve. */
async function branch({ id, step }: Wire["Origin"], changes: Part): Promise<void> {
  const { run, own } = session();
  const asked = currentSpec();
  const params = { path: { id }, query: { paused: true } };
  const fork = await answer(api.POST("/api/runs/{id}/fork", { params, body: { step, changes } }));
  forkChanges = changes;
  // The settings in force at that step may not be the latest ones.
  const basis = wholeSpec({ ...fork.spec, name: asked.name, data: asked.data });
  show(fork, basis, true);
  const playing = session().playing && !!run && !isActive(run); // Play was pressed meanwhile
  useSession.setState({ playing, previous: { id, task: taskOf(basis) } });
  useDraft.setState({ spec: copied(differences(asked, basis), basis, currentSpec()) });
  if (run && isActive(run)) await halt(run.id);
  if (run && own && run.id !== id) {
    await answer(api.DELETE("/api/runs/{id}", ofRun(run.id))).catch(unlessTooLate);
  }
}

export const forkAt = (step: number) =>
  command("The run can't be forked", async () => {
    const { run } = session();
    if (run) await branch({ id: run.id, step }, {});
  });

/** An edit while rewound forks the run there, and one before a fork's first step forks anew. */
async function changeByFork(run: Run, spec: Spec, changed: Path[]): Promise<boolean> {
  const { viewedStep, own } = session();
  if (changed.every((path) => ["name", PACE].includes(dotted(path)))) return false;
  try {
    if (viewedStep !== null) {
      await branch({ id: run.id, step: viewedStep }, copied(changed, spec, {}));
    } else if (run.parent && isFreshFork(run)) {
      const origin = own ? run.parent : { id: run.id, step: run.step };
      await branch(origin, copied(changed, spec, own ? forkChanges : {}));
    } else return false;
  } catch (error) {
    if (hasStatus(error, 404, 422)) return false;
    throw error;
  }
  return true;
}

/** Whether the run could take these changes and go on. */
async function changeLive(run: Run, spec: Spec, changed: Path[]): Promise<boolean> {
  if (hasEnded(run) && changed.map(dotted).join() === PACE) return true;
  const body = copied(changed, spec, {});
  try {
    absorb(await answer(api.PATCH("/api/runs/{id}", { ...ofRun(run.id), body })));
  } catch (error) {
    const longer = run.status === "finished" && spec.training.epochs > run.spec.training.epochs;
    if (hasStatus(error, 409) && longer && changed.length === 1) throw error; // a student's limit
    if (hasStatus(error, 404, 409, 422)) return false;
    throw error;
  }
  useSession.setState({ basis: spec });
  return true;
}

/** After this, there is a run of the draft, unless the draft can't work or is costly to set up. */
async function align(): Promise<void> {
  const spec = currentSpec();
  const blueprint = await check(spec);
  const { run, basis } = session();
  if (run) {
    const changed = differences(basis, spec);
    if (!changed.length) return;
    if (blueprint && (await changeByFork(run, spec, changed))) return;
    const live = changed.every((path) => fieldAt(spec, path)["x-live"]);
    if (live && (!blueprint || (await changeLive(run, spec, changed)))) return;
    await retire();
  }
  if (!blueprint) return;
  if (session().playing) {
    await begin(spec, false);
    if (run && isActive(run)) restartedAt = performance.now();
  } else if (blueprint.memory < SMALL_BYTES && dataset(spec.data.id)?.available) {
    // Under an assignment, the server may refuse a sound draft. Play says why.
    await begin(spec, true).catch(unless(409, 422));
  }
}

export const followDraft = () => command("The change didn't reach the run", align);

/** A run of the draft that can take more steps, or null if the draft is at fault. */
async function ready(): Promise<Run | null> {
  const { run } = session();
  useSession.setState({ viewedStep: null });
  if (run && hasEnded(run)) await retire();
  await align();
  const spec = currentSpec();
  return (await check(spec)) && (session().run ?? (await begin(spec, true)));
}

function wish(playing: boolean): void {
  if (!session().setAside) useSession.setState({ playing });
}

/** A refusal is worth telling only if the run is still paused: a student may be at a limit. */
const resume = (id: string) =>
  answer(api.POST("/api/runs/{id}/resume", ofRun(id))).catch(async (error: unknown) => {
    unlessTooLate(error);
    const run = await answer(api.GET("/api/runs/{id}", ofRun(id))).catch(unlessTooLate);
    if (run?.status === "paused") throw error;
  });

export function play(): void {
  wish(true);
  void command("The run can't start", async () => {
    const run = await ready();
    restartedAt = -Infinity;
    if (run) await resume(run.id);
    else useSession.setState({ playing: false });
  });
}

export function pause(): void {
  wish(false);
  void command("The run can't be paused", async () => {
    const { run } = session();
    if (run) await halt(run.id);
  });
}

export const toggle = () => (session().playing ? pause() : play());

export function step(): void {
  pause();
  void command("The step wasn't taken", async () => {
    const run = await ready();
    if (!run) return;
    const taken = answer(api.POST("/api/runs/{id}/step", { ...ofRun(run.id), body: { steps: 1 } }));
    useSession.setState({ stepping: true });
    // The first step may wait for a download, which mustn't hold up the other commands.
    await Promise.race([taken, aSecond()]).finally(() => useSession.setState({ stepping: false }));
  });
}

export function reset(): void {
  wish(false);
  void command("The run can't be reset", () => retire().then(align));
}

/** Shows a run from the list, with its settings as the draft. */
export const reopen = (id: string) =>
  command("That run can't be opened", async () => {
    if (session().run?.id === id) return;
    const run = await answer(api.GET("/api/runs/{id}", ofRun(id)));
    if (run.owner && run.owner !== session().person) return location.replace(`#/class/${id}`);
    const spec = wholeSpec({ ...run.spec, name: "" }); // its name isn't for the runs made from it
    if (!session().playing) await retire(); // one that is training goes on, out of sight
    show(run, spec);
    const { previous } = session();
    const parent = run.parent && { id: run.parent.id, task: taskOf(run.spec) };
    useSession.setState({
      playing: isActive(run),
      previous: parent ?? (previous?.id === id ? null : previous),
    });
    load(spec);
  });

/** Brings back the run that was on show beside this draft, if it is still there. */
export async function restore({ run: kept, previous = null }: Workbench): Promise<void> {
  useSession.setState({ previous });
  if (!kept) return;
  const run = await answer(api.GET("/api/runs/{id}", ofRun(kept.id))).catch(unlessTooLate);
  if (!run) return;
  show(run, kept.basis);
  useSession.setState({ playing: isActive(run) });
}
