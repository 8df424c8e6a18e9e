/** How each measure of a run is named and written. */
import { dataset } from "../api/catalogue";
import type { Spec } from "../api/types";
import { figure, percent, typed } from "../ui/format";
import type { Measure } from "./store";

export function wording(measure: Measure, spec: Spec) {
  const plain = { format: figure, ticks: "~g", hover: ".3~g" };
  if (measure === "cost") return { title: "Cost", ...plain };
  if (measure === "learning_rate") {
    const format = (rate: number | null | undefined) => typed(Number(rate?.toPrecision(3) ?? 0));
    return { title: "Learning rate", ...plain, format };
  }
  if (dataset(spec.data.id)?.task === "regression") return { title: "R²", ...plain };
  return { title: "Accuracy", format: percent, ticks: "~%", hover: ".1%" };
}
