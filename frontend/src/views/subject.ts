/** What the pictures are of: the playground's net, unless they are given another run. */
import { createContext, use } from "react";
import { useCatalogue } from "../api/catalogue";
import type { Blueprint, Layer, Run, Wire } from "../api/types";
import { useChecked } from "../draft/check";
import { useSpec } from "../draft/store";

/** A run that has ended, shown apart from the playground. */
export interface OtherRun {
  run: Run;
  blueprint: Blueprint;
}

export const OtherRunContext = createContext<OtherRun | null>(null);

export function useShownSpec() {
  const draft = useSpec();
  return use(OtherRunContext)?.run.spec ?? draft;
}

export type Outline = Wire["Outline"] | Wire["CatalogueEntry"];

/** The data, even while the draft is at fault. */
export function useOutline(): Outline | undefined {
  const { id } = useShownSpec().data;
  const drafted = useChecked((checked) => checked.blueprint);
  const blueprint = use(OtherRunContext)?.blueprint ?? drafted;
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
  hasCells(useShownSpec().layers.slice(first - 1, last));

export const useClasses = () => useOutline()?.classes.map(String) ?? [];

/** How many examples there are to choose from. */
export const heldOut = (outline: Outline) => outline.validation_examples || outline.train_examples;
