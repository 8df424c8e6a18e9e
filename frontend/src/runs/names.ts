import { dataset } from "../api/catalogue";
import type { Run, Spec } from "../api/types";
import { caption } from "../builder/looks";
import { getAt } from "../settings/paths";
import { groupAt } from "../settings/schema";

export const started = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const runName = ({ spec, name }: Run) => spec.name || (dataset(spec.data.id)?.title ?? name);

/** The optimizer and the layers, in one line. */
export function recipe(spec: Spec): string {
  const layers = spec.layers.map((layer, i) => {
    const { title, width } = caption(spec, ["layers", i]);
    return width ? `${title} (${getAt(layer, [width]) as number})` : title;
  });
  const optimizer = `${groupAt(spec, ["optimizer"]).title} at ${spec.optimizer.learning_rate}`;
  return `${optimizer} · ${layers.join(" → ") || "no hidden layers"}`;
}
