/** The run on show. `controls.ts` steers it and `stream.ts` keeps it current. */
import { create } from "zustand";
import type { Run, Spec } from "../api/types";
import type { Draft } from "../draft/store";

/** Enough to bring the playground back as it was. */
export interface Workbench {
  draft: Draft;
  run?: { id: string; basis: Spec };
  previous?: Session["previous"];
}

export interface Session {
  /** The id of the student at the page, or "" for the server's owner. */
  person: string;
  /** Before Play this is a run paused at step 0, so that there are weights to look at. */
  run: Run | null;
  /** The draft as the run last took it. The run's own spec has more defaults filled in. */
  basis: Spec | null;
  /** Whether this page made the run. It never deletes another's. */
  own: boolean;
  /** The run before this one, shown as a faint curve while the data set is the same. */
  previous: { id: string; task: string } | null;
  /** What the user wants. It holds across an edit, which swaps one run for another. */
  playing: boolean;
  stepping: boolean;
  stepsPerSecond: number | null;
  /** The earlier step that the timeline has been dragged to, or null for now. */
  viewedStep: number | null;
  /** The user's own work, for as long as the run on show is someone else's. */
  setAside: Workbench | null;
}

export const useSession = create<Session>(() => ({
  person: "",
  run: null,
  basis: null,
  own: false,
  previous: null,
  playing: false,
  stepping: false,
  stepsPerSecond: null,
  viewedStep: null,
  setAside: null,
}));

type HasStatus = Pick<Run, "status">;

export const isActive = ({ status }: HasStatus) => status === "queued" || status === "running";
export const hasEnded = (run: HasStatus) => !isActive(run) && run.status !== "paused";
export const isUntouched = (run: Run) => run.status === "paused" && run.step === 0;

/** A fork that has yet to take a step of its own. */
export const isFreshFork = (run: Run) => run.status === "paused" && run.step === run.parent?.step;

/** Shows an earlier step of the run, which itself is left alone. Its latest step means now. */
export function rewindTo(step: number | null): void {
  const { run } = useSession.getState();
  useSession.setState({ viewedStep: run && step !== null && step < run.step ? step : null });
}

/** The run was made only to be looked at, and is no loss. */
export const isProvisional = ({ run, own, playing }: Session) =>
  own && !playing && !!run && isUntouched(run);

/**
 * Takes in an answer about the run. How far it has come is left to the stream, whose news may be
 * fresher than an answer that was slow to arrive.
 */
export function absorb({ id, name, spec, changes, validation, test }: Run): void {
  const { run } = useSession.getState();
  if (run?.id !== id) return;
  useSession.setState({ run: { ...run, name, spec, changes, validation, test } });
}
