/** What the server has to offer: settings, data sets, presets and activations. */
import { create } from "zustand";
import { learnSchema, wholeSpec } from "../settings/schema";
import { address, aSecond, answer, api } from "./client";
import type { Dataset, Wire } from "./types";

interface Catalogue {
  datasets: Dataset[];
  /** A student's upload, which is among the data sets only while their run is on show. */
  borrowed: Dataset | null;
  presets: Wire["Preset"][];
  activations: Wire["ActivationCurve"][];
  /** The share of the engine that is compiled, which takes a while at the very first start. */
  compiled: number;
  plugins: Wire["Plugins"] | null;
}

export const useCatalogue = create<Catalogue>(() => ({
  datasets: [],
  borrowed: null,
  presets: [],
  activations: [],
  compiled: 1,
  plugins: null,
}));

/** For a form, which must be drawn again when the plug-ins have changed the schema. */
export const useSchemaRevision = () => useCatalogue(({ plugins }) => plugins?.revision);

export const dataset = (id: string) =>
  useCatalogue.getState().datasets.find((one) => one.id === id);

export async function loadDatasets(): Promise<void> {
  const { datasets } = await answer(api.GET("/api/datasets"));
  useCatalogue.setState(({ borrowed }) => ({ datasets: datasets.concat(borrowed ?? []) }));
}

export const loadSchema = () =>
  fetch(address("openapi.json"))
    .then((response) => response.json())
    .then(learnSchema);

export async function loadCatalogue(): Promise<void> {
  const { plugins } = await answer(api.GET("/api/status")); // first, so that no saving is missed
  const [{ presets }] = await Promise.all([
    answer(api.GET("/api/presets")),
    loadDatasets(),
    loadSchema(),
  ]);
  // A preset's name would be wrong after the first edit, so the runs made from it go unnamed.
  const unnamed = presets.map((one) => ({ ...one, spec: wholeSpec({ ...one.spec, name: "" }) }));
  useCatalogue.setState({ presets: unnamed, plugins });
}

/** Apart from the rest, since the page can open without it while the engine still compiles. */
export async function loadActivations(): Promise<void> {
  useCatalogue.setState(await answer(api.GET("/api/activations")));
}

export async function followCompiling(): Promise<void> {
  for (;;) {
    const { kernels } = await answer(api.GET("/api/status"));
    useCatalogue.setState({ compiled: kernels.ready / kernels.total });
    if (kernels.ready === kernels.total) return;
    await aSecond();
  }
}
