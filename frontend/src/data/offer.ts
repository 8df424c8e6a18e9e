import { useCatalogue } from "../api/catalogue";
import { useDraft } from "../draft/store";
import { differences } from "../settings/paths";

/** A preset for the data set, for as long as the net is the one carried over from another. */
export function useOffer() {
  const { spec, past } = useDraft();
  const presets = useCatalogue((catalogue) => catalogue.presets);
  const other = past.findLast(({ data }) => data.id !== spec.data.id);
  const carried =
    other && !differences([other.layers, other.training], [spec.layers, spec.training]).length;
  const offer = presets.find((preset) => preset.spec.data.id === spec.data.id);
  const taken = offer && differences(offer.spec, spec).every(([group]) => group === "data");
  return carried && !taken ? offer : undefined;
}
