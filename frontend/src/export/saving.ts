/** Asking the server for a file, and handing it to the browser. */
import { address, answer, api } from "../api/client";
import type { Wire } from "../api/types";
import { formWith } from "../data/own/sending";
import type { Choices } from "../data/own/store";
import { save, saveBlob } from "../ui/save";

export async function saveExport(id: string, { format, file_name }: Wire["ExportFormat"]) {
  // Metrics can run to gigabytes, so they go straight to disk. The rest may be refused.
  if (format === "csv") return save(address(`api/runs/${id}/export/csv`).href, file_name);
  const params = { path: { id, format } };
  const file = api.GET("/api/runs/{id}/export/{format}", { params, parseAs: "blob" });
  saveBlob(await answer(file), file_name);
}

export interface Predictions {
  blob: Blob;
  name: string;
  /** Whatever was skipped or guessed in reading the file, and other ways to read it. */
  notes: string[];
  alternatives: Wire["Alternative"][];
}

async function predictions(
  request: Promise<{ data?: Blob; error?: unknown; response: Response }>,
  source: string,
): Promise<Predictions> {
  const blob = await answer(request);
  const { headers } = (await request).response;
  const listed = <Item>(name: string) => JSON.parse(headers.get(name) ?? "[]") as Item[];
  return {
    blob,
    name: `${source.replace(/\.\w+$/, "")}_predictions.csv`,
    notes: listed("Nablab-Notes"),
    alternatives: listed("Nablab-Alternatives"),
  };
}

/** With no file, a series goes on from the end of its own data. */
export const predictTable = (id: string, table?: File, choices: Choices = {}) =>
  predictions(
    api.POST("/api/runs/{id}/table/predict", {
      params: { path: { id } },
      body: {},
      bodySerializer: () => (table ? formWith(table, choices) : new FormData()),
      parseAs: "blob",
    }),
    table?.name ?? "future",
  );

/** With no file, those of the upload's images that came without a class. */
export const predictImages = (id: string, file?: File) =>
  predictions(
    api.POST("/api/runs/{id}/images/predict", {
      params: { path: { id }, query: { format: "csv" } },
      ...(file && { body: { file: file.name }, bodySerializer: () => formWith(file, {}) }),
      parseAs: "blob",
    }),
    file?.name ?? "unlabelled",
  );
