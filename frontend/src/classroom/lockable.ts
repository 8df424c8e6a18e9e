/** The parts of a spec that an assignment can lock, in plain words. */
import { dataset } from "../api/catalogue";
import type { Spec, Wire } from "../api/types";
import { placeOf } from "../builder/tree";
import { layerName } from "../builder/layerName";
import { getAt, isObject, toPath } from "../settings/paths";
import { fieldAt, groupAt, isCosmetic } from "../settings/schema";
import { lengthOf } from "../runs/names";
import { lowered, typed } from "../ui/format";

export interface Part {
  title: string;
  /** What the spec has there. */
  value: string;
  paths: string[];
}

function inside(spec: Spec, path: string): string[] {
  const value = getAt(spec, toPath(path));
  const paths = isObject(value) ? Object.keys(value).map((key) => `${path}.${key}`) : [path];
  return paths.filter((one) => !isCosmetic(toPath(one)));
}

export function partsOf(spec: Spec): Part[] {
  const [rate, batch] = ["optimizer.learning_rate", "training.batch_size"];
  const allBut = (group: string, path: string) => inside(spec, group).filter((one) => one !== path);
  const chosen = (group: string) => groupAt(spec, [group]).title ?? "";
  const layers = spec.layers.map((_, i) => layerName(spec, ["layers", i])).join(" → ");
  const { l1, l2 } = spec.regularization;
  const rows: [string, string | number, string[]][] = [
    ["Data", dataset(spec.data.id)?.title ?? "", ["data", "augmentation"]],
    ["Network", layers || "No hidden layers", ["layers", "output"]],
    ["Optimizer", chosen("optimizer"), allBut("optimizer", rate)],
    ["Learning rate", typed(spec.optimizer.learning_rate), [rate]],
    ["Batch size", spec.training.batch_size, [batch]],
    ["Length of training", lengthOf(spec), allBut("training", batch)],
    ["Regularization", l1 || l2 ? `L1 ${typed(l1)}, L2 ${typed(l2)}` : "None", ["regularization"]],
    ["Cost function", chosen("loss"), ["loss"]],
    ["Seed", spec.seed, ["seed"]],
  ];
  return rows.map(([title, value, paths]) => ({ title, value: String(value), paths }));
}

/** A setting's name, within a sentence. */
export function titleOf(spec: Spec, path: string): string {
  const title = lowered(fieldAt(spec, toPath(path)).title ?? path);
  const layer = /^layers\.\d+\./.test(path) && `layer ${placeOf(toPath(path))}`;
  const owner = path.startsWith("output.") ? "the output" : layer;
  return owner ? `${owner}’s ${title}` : title;
}

/** What an assignment locks, and what it leaves free, each as a list within a sentence. */
export function inWords({ spec, locked }: Wire["Assignment"]): { held: string[]; free: string[] } {
  const under = (path: string, start: string) => `${path}.`.startsWith(`${start}.`);
  const [held, free]: [string[], string[]] = [[], []];
  for (const { title, paths } of partsOf(spec)) {
    const settings = paths.flatMap((path) => inside(spec, path));
    const open = settings.filter((one) => !locked.some((l) => under(one, l) || under(l, one)));
    const within = locked.filter((lock) => paths.some((path) => under(lock, path)));
    if (open.length === settings.length) free.push(lowered(title));
    else if (settings.every((one) => locked.some((l) => under(one, l)))) held.push(lowered(title));
    else {
      free.push(...open.map((path) => titleOf(spec, path)));
      if (within.length > 2) held.push(`the rest of the ${lowered(title)}`);
      else held.push(...within.map((path) => titleOf(spec, path)));
    }
  }
  return { held, free };
}

/** "validation accuracy at least 95.0%, and parameters under 52" */
export const passMark = (goals: string[]) =>
  goals.map((goal) => lowered(goal).replace(":", "")).join(", and ");

/** Whichever list is shorter. */
export function rulesOf(assignment: Wire["Assignment"], who = "You"): string {
  const { held, free } = inWords(assignment);
  if (!held.length) return "Nothing is locked";
  if (!free.length) return "Every setting is locked";
  return free.length < held.length
    ? `${who} may change only: ${free.join(", ")}`
    : `Locked: ${held.join(", ")}`;
}
