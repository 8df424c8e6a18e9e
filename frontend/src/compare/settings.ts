/** The settings in which some specs differ. */
import type { Spec } from "../api/types";
import { dotted, getAt, isObject, type Path } from "../settings/paths";

const CHANGE_NO_RESULT = ["name", "training.steps_per_second", "training.histogram_every"];

function within(values: unknown[], path: Path): Path[] {
  const present = values.filter((value) => value !== undefined);
  if (present.every(isObject)) {
    const keys = new Set(present.flatMap((value) => Object.keys(value)));
    const inner = [...keys].flatMap((key) => under(present, path, key));
    return present.length < values.length ? [path, ...inner] : inner;
  }
  if (present.every(Array.isArray)) {
    const length = Math.max(...present.map((list) => list.length));
    return Array.from({ length }, (_, i) => under(values, path, i)).flat();
  }
  // That only Adam has a β₂ goes without saying, once the optimizers' types are shown.
  return new Set(present.map((value) => JSON.stringify(value))).size > 1 ? [path] : [];
}

const under = (values: unknown[], path: Path, key: string | number) =>
  within(
    values.map((value) => getAt(value, [key])),
    [...path, key],
  );

export const differing = (specs: Spec[]): Path[] =>
  within(specs, []).filter((path) => !CHANGE_NO_RESULT.includes(dotted(path)));

/** A setting's value, or a whole layer, in a few words. */
export function valueText(value: unknown): string {
  if (value === undefined) return "–";
  if (Array.isArray(value)) return value.map(valueText).join(" → ") || "none";
  if (!isObject(value)) return value === null ? "none" : `${value as string}`;
  const { type, units, filters, rate, activation } = value;
  const telling = [type, units ?? filters ?? rate, activation].filter(Boolean);
  return type ? telling.join(" ") : JSON.stringify(value);
}
