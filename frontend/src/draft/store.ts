/** The draft: the spec that the page shows, and its history for undo. */
import { create } from "zustand";
import type { Spec } from "../api/types";
import { differences, type Path, setAt } from "../settings/paths";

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

export function edit(next: Spec): void {
  const { spec, past } = useDraft.getState();
  if (!differences(spec, next).length) return;
  useDraft.setState({ spec: next, past: [...past, spec].slice(-UNDO_DEPTH), future: [] });
}

export const editAt = (path: Path, value: unknown) => edit(setAt(currentSpec(), path, value));

export function undo(): void {
  const { spec, past, future } = useDraft.getState();
  const last = past.at(-1);
  if (last) useDraft.setState({ spec: last, past: past.slice(0, -1), future: [spec, ...future] });
}

export function redo(): void {
  const { spec, past, future } = useDraft.getState();
  const [next, ...rest] = future;
  if (next) useDraft.setState({ spec: next, past: [...past, spec], future: rest });
}

export const isSiamese = ({ loss }: Spec) => ["triplet", "pair"].includes(loss.type);

/** Runs are worth comparing only on the same task: telling digits apart isn't naming them. */
export const taskOf = (spec: Spec) => `${spec.data.id}${isSiamese(spec) ? " siamese" : ""}`;
