/** Asking the server for a file, and handing it to the browser. */
import { address, answer, api } from "../api/client";
import type { Wire } from "../api/types";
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
  /** Whatever was skipped or guessed in reading the table. */
  notes: string[];
}

export async function predictTable(id: string, table: File): Promise<Predictions> {
  const form = new FormData();
  form.append("file", table);
  const request = api.POST("/api/runs/{id}/table/predict", {
    params: { path: { id } },
    body: { file: table.name },
    bodySerializer: () => form,
    parseAs: "blob",
  });
  const blob = await answer(request);
  const notes = JSON.parse(
    (await request).response.headers.get("Nablab-Notes") ?? "[]",
  ) as string[];
  return { blob, name: `${table.name.replace(/\.\w+$/, "")}_predictions.csv`, notes };
}
