/** The draft: the spec that the page shows, and its history for undo. */
import { create } from "zustand";
import type { Spec } from "../api/types";
import { differences, type Path, setAt } from "../settings/paths";
import { fieldAt, groupAt } from "../settings/schema";
import { report } from "../ui/report";
import { breach, isLocked, useLocks } from "./locks";

const UNDO_DEPTH = 200;

export interface Draft {
  spec: Spec;
  past: Spec[];
  future: Spec[];
}

// `start` fills it before anything is drawn.
export const useDraft = create<Draft>(() => ({ spec: {} as Spec, past: [], future: [] }));

export const useSpec = () => useDraft((draft) => draft.spec);
export const currentSpec = () => useDraft.getState().spec;

/** Whether it breaks a lock, in which case the user is told. */
function isRefused(next: Spec): boolean {
  const locks = useLocks.getState();
  const path = breach(locks, next);
  if (!locks || !path) return false;
  const { title } = fieldAt(locks.spec, path.at(-1) === "type" ? path.slice(0, -1) : path);
  report(title ? `${title} can’t be changed` : "That can’t be changed", locks.reason);
  return true;
}

/** What one use of a control changed, and the draft as it left it. */
export interface Edit {
  paths: Path[];
  spec: Spec;
}

let announce: (edit: Edit | null) => void = () => {};

/** The session hears of each gesture: an edit, or null for a new draft. */
export const onGesture = (listener: typeof announce) => void (announce = listener);

const same = (one: Spec | undefined, other: Spec) => !differences(one, other).length;

/** Changes the draft and tells no one: for keeping it in line with its run. */
export function amend(next: Spec, { undoable = false } = {}): void {
  const { spec, past } = useDraft.getState();
  if (same(spec, next)) return;
  if (undoable) {
    useDraft.setState({ spec: next, past: [...past, spec].slice(-UNDO_DEPTH), future: [] });
  } else {
    // An edit that was refused leaves nothing to undo.
    useDraft.setState({ spec: next, past: same(past.at(-1), next) ? past.slice(0, -1) : past });
  }
}

/** For a setting's own control, and the builder. A live setting reaches the run on show. */
export function edit(spec: Spec): void {
  const paths = differences(currentSpec(), spec);
  if (!paths.length || isRefused(spec)) return;
  amend(spec, { undoable: true });
  announce({ paths, spec });
}

export const editAt = (path: Path, value: unknown) => edit(setAt(currentSpec(), path, value));

/**
 * A new draft from elsewhere, such as a link, a preset or a repair. It never changes a run. One
 * that breaks the locks leaves the assignment or challenge, unless it is to `keepLocks`.
 */
export function load(spec: Spec, { keepLocks = false } = {}): void {
  if ((keepLocks || isLocked(useLocks.getState(), [])) && isRefused(spec)) return;
  amend(spec, { undoable: true });
  announce(null);
}

function moveInHistory(draft: Draft): void {
  if (isRefused(draft.spec)) return;
  useDraft.setState(draft);
  announce(null);
}

export function undo(): void {
  const { spec, past, future } = useDraft.getState();
  const last = past.at(-1);
  if (last) moveInHistory({ spec: last, past: past.slice(0, -1), future: [spec, ...future] });
}

export function redo(): void {
  const { spec, past, future } = useDraft.getState();
  const [next, ...rest] = future;
  if (next) moveInHistory({ spec: next, past: [...past, spec], future: rest });
}

export const isSiamese = ({ loss }: Spec) => ["triplet", "pair"].includes(loss.type);

/** Runs are worth comparing only on the same task: telling digits apart isn't naming them. */
export const taskOf = (spec: Spec) =>
  [spec.data.id, groupAt(spec, ["loss"])["x-task"]].join(" ").trim();
