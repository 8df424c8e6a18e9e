/** The run on show. `controls.ts` steers it and `stream.ts` keeps it current. */
import { create } from "zustand";
import type { Run, Spec } from "../api/types";
import type { Draft } from "../draft/store";

/** What a fork was asked for: its parent, the last step that they share, and part of a spec. */
export interface Fork {
  id: string;
  step: number;
  changes: Record<string, unknown>;
}

/** Enough to bring the playground back as it was. */
export interface SavedWork {
  draft: Draft;
  run?: { id: string; basis: Spec | null; startedHere?: boolean; fork?: Fork | null };
  previous?: Session["previous"];
}

export interface Session {
  /** The id of the student at the page, or "" for the server's owner. */
  person: string;
  /** Before Play this is a run paused at step 0, so that there are weights to look at. */
  run: Run | null;
  /** The run's spec as the draft knows it. Where the run's differs, the draft has yet to follow. */
  basis: Spec | null;
  /** Whether this tab set the run going. A new draft pauses no other. */
  startedHere: boolean;
  /** If this tab made the run as a fork. */
  fork: Fork | null;
  /** The run before this one, shown as a faint curve while the data set is the same. */
  previous: { id: string; task: string } | null;
  /** What the user wants. It holds across an edit, which swaps one run for another. */
  playing: boolean;
  stepping: boolean;
  stepsPerSecond: number | null;
  /** The earlier step that the timeline has been dragged to, or null for now. */
  viewedStep: number | null;
  /** The user's own work, for as long as the run on show is someone else's. */
  setAside: SavedWork | null;
}

export const useSession = create<Session>(() => ({
  person: "",
  run: null,
  basis: null,
  startedHere: false,
  fork: null,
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

/** The run was made only to be looked at. It isn't listed, and is no loss. */
export const isProvisional = (run: Run) => !!run.provisional && isUntouched(run);

/** An answer and the stream may cross on their way, but a run only ever gains changes. */
export function newerSettings(run: Run, news: Run) {
  const { name, spec, changes } = news.changes.length < run.changes.length ? run : news;
  return { name, spec, changes };
}

/** For an answer about the run. How far it has come is left to the stream. */
export function updateRun(news: Run): void {
  const { run } = useSession.getState();
  if (run?.id !== news.id) return;
  const { validation, test } = news;
  useSession.setState({ run: { ...run, ...newerSettings(run, news), validation, test } });
}
