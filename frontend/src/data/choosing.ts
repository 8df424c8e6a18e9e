/** What happens when another data set is chosen. */
import { dataset, useCatalogue } from "../api/catalogue";
import type { Dataset, Spec } from "../api/types";
import { useChecked } from "../draft/check";
import { breach, isLocked, useLocks } from "../draft/locks";
import { currentSpec, isSiamese, load, useDraft, useSpec } from "../draft/store";
import { differences, getAt } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { continuesText, firstDraft, kindOfTable, smallGpt, starter } from "./own/starters";

/** The settings that name a table's columns. */
export const OF_COLUMNS = [
  "target",
  "inputs",
  "text",
  "prompt",
  "answer",
  "ignore",
  "types",
  "missing",
  "group",
  "series_by",
];

/** Under a triplet or pair loss, whole identities are held out, and more of them. */
const defaultsOf = (entry: Dataset, spec: Spec) =>
  (isSiamese(spec) && entry.one_shot_defaults) || entry.defaults;

/** On far more or far fewer examples, a run keeps about its number of steps. */
function epochsOn(entry: Dataset, before: Dataset | undefined, epochs: number): number {
  const ratio = (before?.train_examples ?? 0) / entry.train_examples;
  const comparable = ratio > 0 && Number.isFinite(ratio);
  return comparable && (ratio > 4 || ratio < 1 / 4) ? Math.ceil(epochs * ratio) : epochs;
}

/** The net stays, and so does each data setting that was changed and applies to the new set. */
export function onData(entry: Dataset): Spec {
  const spec = currentSpec();
  const before = dataset(spec.data.id);
  // Each set calls for a split of its own, and a length would turn a table into a series.
  const bound = [
    "split",
    "tokens",
    "forecast",
    ...(entry.columns.length ? [...OF_COLUMNS, "length", "horizon"] : []),
  ];
  const kept = differences(before ? defaultsOf(before, spec) : spec.data, spec.data)
    .filter(([name]) => entry.settings.includes(String(name)) && !bound.includes(String(name)))
    .map(([name = ""]) => [name, getAt(spec.data, [name])] as const);
  const data = { id: entry.id, ...Object.fromEntries(kept), ...entry.chosen };
  const augmentation = entry.kind === "image" ? spec.augmentation : undefined;
  const { epochs } = spec.training;
  const fixed = isLocked(useLocks.getState(), ["training", "epochs"]);
  const training = { ...spec.training, epochs: fixed ? epochs : epochsOn(entry, before, epochs) };
  return wholeSpec({ ...spec, data, augmentation, training });
}

function firstPreset(entry: Dataset): Spec | undefined {
  if (entry.origin === "upload") return wholeSpec(firstDraft(entry));
  return useCatalogue.getState().presets.find(({ spec }) => spec.data.id === entry.id)?.spec;
}

/** Data of the same kind keeps the net. Another kind brings its first preset, if the locks allow. */
export function choose(entry: Dataset): void {
  const preset = dataset(currentSpec().data.id)?.kind !== entry.kind && firstPreset(entry);
  load(preset && !breach(useLocks.getState(), preset) ? preset : onData(entry), {
    keepLocks: true,
  });
}

/** The draft's data, with each setting that is left empty as the server would fill it. */
export function useSettledData(entry: Dataset): Spec["data"] {
  const spec = useSpec();
  const checked = useChecked(({ blueprint }) => blueprint?.spec.data);
  const current = entry.columns.length > 0 && checked?.id === entry.id;
  const given = Object.entries(spec.data).filter(([, value]) => value !== null);
  return { ...(current ? checked : defaultsOf(entry, spec)), ...Object.fromEntries(given) };
}

const A_START = { title: "A start", description: "A small net for such data." };

interface Offer {
  title: string;
  description: string;
  spec: Spec;
}

/** An upload has no presets, but these nets to begin with. */
export function startsFor(entry: Dataset | undefined): Offer[] {
  if (entry?.origin !== "upload") return [];
  const gpt = {
    title: "A small GPT",
    description: "Two transformer blocks learn to go on with your text.",
    spec: wholeSpec(smallGpt(entry)),
  };
  return [
    { ...A_START, spec: wholeSpec(firstDraft(entry)) },
    ...(continuesText(entry) ? [gpt] : []),
  ];
}

/** The data set's first preset, from when the set is chosen until one of its presets is tried. */
export function useOffer(entry: Dataset): Offer | undefined {
  const presets = useCatalogue((catalogue) => catalogue.presets);
  const { spec, past } = useDraft();
  const locks = useLocks();
  const suitable: Offer[] = presets.filter((preset) => preset.spec.data.id === entry.id);
  const settled = useSettledData(entry);
  const same = (draft: Spec) => draft.data.id === entry.id;
  const chosenAt = past.findLastIndex((draft) => !same(draft)) + 1;
  let tried = [...past.slice(chosenAt), spec];
  if (entry.origin === "upload") {
    const { prompt } = settled;
    const kind = entry.columns.length ? (kindOfTable(settled) ?? "table") : entry.kind;
    const net = wholeSpec({ data: spec.data, ...starter({ ...entry, kind }, !!prompt) });
    const others = startsFor(entry).map((one) => ({
      ...one,
      spec: { ...one.spec, data: spec.data },
    }));
    suitable.push({ ...A_START, spec: net }, ...others);
    tried = tried.map((draft) => ({ ...draft, data: spec.data }));
  }
  const isPreset = (draft: Spec) => suitable.some((one) => !differences(one.spec, draft).length);
  const allowed = suitable.find((one) => !breach(locks, one.spec));
  return chosenAt && !tried.some(isPreset) ? allowed : undefined;
}
