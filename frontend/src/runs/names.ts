import { dataset } from "../api/catalogue";
import type { Run, Spec } from "../api/types";
import { wording } from "../charts/measures";
import { layerName } from "../compare/naming";
import { groupAt } from "../settings/schema";
import { typed } from "../ui/format";

export const started = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const runName = ({ spec, name }: Run) => spec.name || (dataset(spec.data.id)?.title ?? name);

/** The heading over these runs' accuracies, some of which may be R². */
export const scoreTitle = (runs: Run[]) =>
  [...new Set(runs.map(({ spec }) => wording("accuracy", spec).title))].sort().join(" or ");

/** The optimizer and the layers, in one line. */
export function recipe(spec: Spec): string {
  const layers = spec.layers.map((_, i) => layerName(spec, ["layers", i]));
  const optimizer = `${groupAt(spec, ["optimizer"]).title} at ${typed(spec.optimizer.learning_rate)}`;
  return `${optimizer} · ${layers.join(" → ") || "no hidden layers"}`;
}
