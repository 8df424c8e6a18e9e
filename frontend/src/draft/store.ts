/** The draft: the spec that the page shows, and its history for undo. */
import { create } from "zustand";
import type { Spec } from "../api/types";
import { differences, type Path, setAt } from "../settings/paths";
import { fieldAt } from "../settings/schema";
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

export function edit(next: Spec): void {
  if (!isRefused(next)) record(next);
}

/** A spec from elsewhere, such as a link. It needn't keep the locks, unless the whole draft is one. */
export const load = (next: Spec) => (isLocked(useLocks.getState(), []) ? edit : record)(next);

function record(next: Spec): void {
  const { spec, past } = useDraft.getState();
  if (!differences(spec, next).length) return;
  useDraft.setState({ spec: next, past: [...past, spec].slice(-UNDO_DEPTH), future: [] });
}

export const editAt = (path: Path, value: unknown) => edit(setAt(currentSpec(), path, value));

export function undo(): void {
  const { spec, past, future } = useDraft.getState();
  const last = past.at(-1);
  if (last && !isRefused(last))
    useDraft.setState({ spec: last, past: past.slice(0, -1), future: [spec, ...future] });
}

export function redo(): void {
  const { spec, past, future } = useDraft.getState();
  const [next, ...rest] = future;
  if (next && !isRefused(next))
    useDraft.setState({ spec: next, past: [...past, spec], future: rest });
}

export const isSiamese = ({ loss }: Spec) => ["triplet", "pair"].includes(loss.type);

/** Runs are worth comparing only on the same task: telling digits apart isn't naming them. */
export const taskOf = (spec: Spec) => `${spec.data.id}${isSiamese(spec) ? " siamese" : ""}`;
