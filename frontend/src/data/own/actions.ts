/** Bringing data in, and deleting it. */
import { dataset, loadDatasets, useCatalogue } from "../../api/catalogue";
import { answer, api, hasStatus } from "../../api/client";
import type { Dataset, Wire } from "../../api/types";
import { currentSpec, load } from "../../draft/store";
import { wholeSpec } from "../../settings/schema";
import { onData } from "../choosing";
import { send, withChoices } from "./sending";
import { continuesText, firstDraft, smallGpt } from "./starters";
import { type Choices, show, useOwn, usePainting } from "./store";

export const MAX_MEGABYTES = 100;

/** Whatever goes wrong is said in the dialog that is open. */
async function explaining(subject: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    useOwn.setState({ refusal: `${subject}${(error as Error).message}` });
  }
}

/** The net stays for more points, and so does one that starts from a run on such data. A GPT stays a GPT. */
async function adopt(entry: Dataset): Promise<void> {
  await loadDatasets();
  const { data, start, layers } = currentSpec();
  const { generate } =
    entry.classes.length === 1 // which leaves nothing to classify
      ? await answer(api.POST("/api/starters", { body: entry.defaults }))
      : {};
  if (generate) load(wholeSpec(generate));
  else if (dataset(data.id)?.kind === entry.kind && (entry.kind === "points" || start))
    load(onData(entry));
  else if (continuesText(entry) && layers.some(({ type }) => type === "transformer"))
    load(wholeSpec(smallGpt(entry)));
  else load(wholeSpec(firstDraft(entry)));
  location.hash = "#/";
}

export const upload = (file: File, choices: Choices = {}, offered: Wire["Alternative"][] = []) =>
  explaining(`${file.name}: `, async () => {
    useOwn.getState().progress?.cancel();
    show("add");
    if (file.size > MAX_MEGABYTES * 2 ** 20) {
      const share = Math.floor((100 * MAX_MEGABYTES * 2 ** 20) / file.size);
      throw new Error(
        `The file is over the limit of ${MAX_MEGABYTES} MiB: about ${share}% of it would fit. ` +
          "Zip a table, and shrink photos: a few hundred pixels a side is plenty.",
      );
    }
    const entry = await send(file, choices);
    if (!entry) return;
    await adopt(entry);
    const encodings = choices.encoding ? offered : entry.alternatives.filter((one) => one.preview);
    useOwn.setState({ dialog: "review", last: { id: entry.id, file, choices, encodings } });
  });

/** The first reading goes, unless a run was trained on it. */
export async function readAgain({ choices }: Wire["Alternative"]): Promise<void> {
  const { last } = useOwn.getState();
  if (!last) return;
  await upload(last.file, withChoices(last.choices, choices), last.encodings);
  if (useOwn.getState().last !== last)
    await explaining("", async () => void (await remove(last.id)));
}

/** Such as "Painting 2". */
export function freeTitle(noun: string): string {
  const taken = useCatalogue.getState().datasets.map((one) => one.title);
  let number = 1;
  while (taken.includes(`${noun} ${number}`)) number++;
  return `${noun} ${number}`;
}

export const keepPainting = (points: Wire["Painting"]["points"]) =>
  explaining("", async () => {
    const body = { title: freeTitle("Painting"), points };
    await adopt(await answer(api.POST("/api/datasets/points", { body })));
    usePainting.setState({ strokes: [] });
    show(null);
  });

export const openPlaygroundLink = (link: string) =>
  explaining("", async () => {
    show("add");
    const { spec, notes } = await answer(api.POST("/api/playground", { body: { link } }));
    load(wholeSpec(spec));
    location.hash = "#/";
    useOwn.setState({ dialog: "playground", differences: notes });
  });

/** Gives the server's objection instead, if runs depend on the data and it isn't forced. */
export async function remove(id: string, force = false): Promise<string | null> {
  const query = { force, only_started: true }; // the page makes a run for a draft before Play
  try {
    await answer(api.DELETE("/api/datasets/{id}", { params: { path: { id }, query } }));
  } catch (error) {
    if (hasStatus(error, 409)) return (error as Error).message.replace(/ To go ahead.*/, "");
    if (!hasStatus(error, 404)) throw error;
  }
  const [first] = useCatalogue.getState().presets;
  if (currentSpec().data.id === id && first) load(first.spec);
  await loadDatasets();
  return null;
}
