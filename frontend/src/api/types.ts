/** Short names for the generated types. */
import type { components } from "./schema";

export type Wire = components["schemas"];

export type Spec = Wire["RunSpec"];
export type Layer = Spec["layers"][number];
export type LayerSummary = Wire["LayerSummary"];
export type Blueprint = Wire["Checked"];
export type Dataset = Wire["CatalogueEntry"];
export type Run = Wire["Run"];
export type Histogram = Wire["Histogram"];
