/** What happens when another data set is chosen. */
import { dataset, useCatalogue } from "../api/catalogue";
import type { Dataset, Spec } from "../api/types";
import { currentSpec, edit, useDraft } from "../draft/store";
import { differences, getAt } from "../settings/paths";
import { wholeSpec } from "../settings/schema";

/** The net stays, and so does each data setting that was changed and applies to the new set. */
export function choose(entry: Dataset): void {
  const spec = currentSpec();
  const changed = differences(dataset(spec.data.id)?.defaults ?? spec.data, spec.data);
  const kept = changed
    .filter(([name]) => entry.settings.includes(String(name)))
    .map((path) => [path[0], getAt(spec.data, path) ?? getAt(entry.defaults, path)] as const);
  const data = { ...entry.defaults, ...Object.fromEntries(kept) } as Spec["data"];
  const augmentation = entry.kind === "image" ? spec.augmentation : undefined;
  edit(wholeSpec({ ...spec, data, augmentation }));
}

/** The data set's first preset, from when the set is chosen until one of its presets is tried. */
export function useOffer() {
  const presets = useCatalogue((catalogue) => catalogue.presets);
  return useDraft(({ spec, past }) => {
    const suitable = presets.filter((preset) => preset.spec.data.id === spec.data.id);
    const isPreset = (draft: Spec) => suitable.some((one) => !differences(one.spec, draft).length);
    const chosenAt = past.findLastIndex(({ data }) => data.id !== spec.data.id) + 1;
    return chosenAt && ![...past.slice(chosenAt), spec].some(isPreset) ? suitable[0] : undefined;
  });
}
