/** What the user has picked to look at. The pictures in several panels follow it. */
import { create } from "zustand";

export type Stroke = [number, number][];

interface Picked {
  /** The neuron under the pointer or the focus. */
  neuron: { layer: string; unit: number; title: string } | null;
  example: number;
  /** While there are any, the drawing takes the example's place. */
  strokes: Stroke[];
  /** The layer at which the feature maps are open: "" for their top, null while they are shut. */
  opened: string | null;
  /** While there is any for the data on show, it takes the example's place. */
  typed: { data: string; text: string } | null;
  /** Whether the gates' heat maps are open. */
  gates: boolean;
}

export const usePicked = create<Picked>(() => ({
  neuron: null,
  example: 0,
  strokes: [],
  opened: null,
  typed: null,
  gates: false,
}));

export const openGates = () => usePicked.setState({ gates: true });

/** Why the server refused the last picture that was asked for, if it did. */
export const useRefusal = create<string | null>(() => null);
