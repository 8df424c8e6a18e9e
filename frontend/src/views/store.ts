/** What the user has picked to look at, which several panels follow, and what they have made. */
import { useLayoutEffect } from "react";
import { create } from "zustand";
import type { Wire } from "../api/types";
import { keptStore } from "../ui/kept";
import { heldOut, useOutline, useShownSpec } from "./subject";

export type Stroke = [number, number][];

interface Picked {
  /** The neuron under the pointer or the focus. */
  neuron: { layer: string; unit: number; title: string } | null;
  example: number;
  /** A drawing or a file that is on show. It takes the example's place. */
  own: Wire["Photo"] | null;
  /** The layer at which the feature maps are open: "" for their top, null while they are shut. */
  opened: string | null;
  /** Whether the gates' heat maps are open. */
  gates: boolean;
}

export const usePicked = create<Picked>(() => ({
  neuron: null,
  example: 0,
  own: null,
  opened: null,
  gates: false,
}));

export const openGates = () => usePicked.setState({ gates: true });

export const NO_PHOTO: Wire["Photo"] = { example: 0, strokes: [] };

/** The example that is picked, within what the data has. */
export function useExample(): number {
  const outline = useOutline();
  return usePicked(({ example }) => example) % (outline ? heldOut(outline) : 1);
}

/** The image that the pictures of layers are of. */
export function usePhoto(): Wire["Photo"] {
  const example = useExample();
  return usePicked(({ own }) => own) ?? { ...NO_PHOTO, example };
}

/** While the caller is on show, the pictures of layers are of this drawing or file, if any. */
export function useOwnPhoto(strokes: Stroke[], pixels?: Wire["Photo"]["pixels"]): void {
  useLayoutEffect(() => {
    const own = strokes.length || pixels ? { ...NO_PHOTO, strokes, pixels } : null;
    usePicked.setState({ own });
    return () => usePicked.setState({ own: null });
  }, [strokes, pixels]);
}

/** A hook like `useState`, whose value the browser keeps for each person and each data set. */
export function keptForData<Value>(name: string, fresh: Value) {
  const useStore = keptStore<Record<string, Value>>(name, {});
  return function useKept() {
    const { id } = useShownSpec().data;
    const change = (next: (old: Value) => Value) =>
      useStore.setState((all) => ({ [id]: next(all[id] ?? fresh) }));
    return [useStore((all) => all[id] ?? fresh), change] as const;
  };
}

export const NO_STROKES: Stroke[] = [];

export const useDrawing = keptForData("drawings", NO_STROKES);
