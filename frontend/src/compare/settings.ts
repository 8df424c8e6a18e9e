/** The settings in which some specs differ. */
import type { Spec } from "../api/types";
import { getAt, isObject, type Path } from "../settings/paths";
import { isCosmetic } from "../settings/schema";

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
  within(specs, []).filter((path) => !isCosmetic(path));
