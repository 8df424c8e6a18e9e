import { dataset } from "../api/catalogue";
import type { Run, Spec } from "../api/types";
import { layerName } from "../builder/layerName";
import { toPath } from "../settings/paths";
import { groupAt, isCosmetic } from "../settings/schema";
import { count, plural, typed } from "../ui/format";

const LONGEST_HEADING = 20;

export const started = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export const runName = ({ spec, name }: Run) => spec.name || (dataset(spec.data.id)?.title ?? name);

/** The heading over these runs' scores, which may be of several kinds. */
export function scoreTitle(runs: Pick<Run, "metric">[]): string {
  const titles = [...new Set(runs.map(({ metric }) => metric.title))].sort();
  const both = titles.join(" or ");
  return titles.length === 1 || both.length <= LONGEST_HEADING ? both : "Score";
}

/** The changes that bent a run's curve. More epochs or steps only make it longer. */
export const changedOnTheWay = (changes: Run["changes"]) =>
  changes.filter(
    ({ step, settings }) =>
      step > 0 &&
      Object.keys(settings).some(
        (path) => !/^training\.(epochs|steps)$/.test(path) && !isCosmetic(toPath(path)),
      ),
  );

/** The optimizer and the layers, in one line. */
export function recipe(spec: Spec, changes: Run["changes"] = []): string {
  const layers = spec.layers.map((_, i) => layerName(spec, ["layers", i]));
  const optimizer = `${groupAt(spec, ["optimizer"]).title} at ${typed(spec.optimizer.learning_rate)}`;
  const change = changedOnTheWay(changes).findLast(({ settings }) =>
    Object.keys(settings).some((path) => path.startsWith("optimizer.")),
  );
  const since = change ? ` after a change at step ${count(change.step)}` : "";
  return `${optimizer}${since} · ${layers.join(" → ") || "no hidden layers"}`;
}

export const lengthOf = ({ training }: Spec) =>
  training.steps ? plural(training.steps, "step") : plural(training.epochs, "epoch");
