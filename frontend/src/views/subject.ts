/** What the pictures are of: the playground's net, unless they are given another run. */
import { createContext, use } from "react";
import { useCatalogue } from "../api/catalogue";
import type { Blueprint, Run, Spec, Wire } from "../api/types";
import { lookOf } from "../builder/looks";
import { useChecked } from "../draft/check";
import { useSpec } from "../draft/store";
import { getAt, type Path } from "../settings/paths";
import { groupAt } from "../settings/schema";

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

/** The hidden layers, then the output layer. Past a fault there are none. */
export function useSummaries() {
  const drafted = useChecked(({ layers }) => layers);
  return use(OtherRunContext)?.blueprint.layers ?? drafted;
}

export function useTask() {
  const drafted = useChecked(({ task }) => task);
  return use(OtherRunContext)?.blueprint.task ?? drafted;
}

/** The kind of data. To the pictures, text is one more sequence. */
export const kindOf = (outline?: Outline) =>
  outline?.kind === "text" ? "sequence" : outline?.kind;

/** The names of the net's Result tabs. There are none until the server has judged new data. */
export function useViewNames(): string[] {
  const { id } = useShownSpec().data;
  const drafted = useChecked(({ views }) => views);
  return use(OtherRunContext)?.blueprint.views ?? (drafted?.data === id ? drafted.names : []);
}

/** Whether a recurrent layer is at `path`, or anywhere inside what is there. */
function hasCells(spec: Spec, path: Path): boolean {
  const found = getAt(spec, path);
  if (Array.isArray(found)) return found.some((_, i) => hasCells(spec, [...path, i]));
  if (!found || typeof found !== "object") return false;
  const inside = Object.keys(found).some((key) => hasCells(spec, [...path, key]));
  return inside || !!lookOf(groupAt(spec, path)).recurrent;
}

/** Whether there is a recurrent layer: in the net, or among those numbered from `first` to `last`. */
export function useRecurrent(first = 1, last = Infinity) {
  const spec = useShownSpec();
  return spec.layers.some((_, i) => first <= i + 1 && i < last && hasCells(spec, ["layers", i]));
}

export const useClasses = () => useOutline()?.classes.map(String) ?? [];

/** How many examples there are to choose from. */
export const heldOut = (outline: Outline) => outline.validation_examples || outline.train_examples;
