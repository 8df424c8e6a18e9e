/** What the user has picked to look at. The pictures in several panels follow it. */
import { create } from "zustand";
import { useCatalogue } from "../api/catalogue";
import type { Layer, Wire } from "../api/types";
import { useChecked } from "../draft/check";
import { useSpec } from "../draft/store";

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

export type Outline = Wire["Outline"] | Wire["CatalogueEntry"];

/** The draft's data, even while the draft is at fault. */
export function useOutline(): Outline | undefined {
  const { id } = useSpec().data;
  const blueprint = useChecked((checked) => checked.blueprint);
  const entry = useCatalogue(({ datasets }) => datasets.find((one) => one.id === id));
  return blueprint?.spec.data.id === id ? blueprint.input : entry;
}

/** The kind of data. To the pictures, text is one more sequence. */
export const kindOf = (outline?: Outline) =>
  outline?.kind === "text" ? "sequence" : outline?.kind;

const hasCells = (layers: Layer[]): boolean =>
  layers.some((layer) => {
    if (layer.type === "residual") return hasCells(layer.layers);
    if (layer.type === "parallel") return layer.branches.some(hasCells);
    return ["rnn", "gru", "lstm"].includes(layer.type);
  });

/** Whether there is a recurrent layer: in the net, or among those numbered from `first` to `last`. */
export const useRecurrent = (first = 1, last?: number) =>
  hasCells(useSpec().layers.slice(first - 1, last));

export const useClasses = () => useOutline()?.classes.map(String) ?? [];

/** How many examples there are to choose from. */
export const heldOut = (outline: Outline) => outline.validation_examples || outline.train_examples;
