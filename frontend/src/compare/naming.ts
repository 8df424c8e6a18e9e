/** Settings and their values in the words of the playground's forms. Paths are dotted. */
import { dataset } from "../api/catalogue";
import type { Spec } from "../api/types";
import { caption } from "../builder/looks";
import { placeOf } from "../builder/tree";
import { getAt, isObject, type Path, setAt, toPath } from "../settings/paths";
import { choices, fieldAt, type Schema } from "../settings/schema";
import { typed, words } from "../ui/format";

/** A union's `type` stands for the union: `optimizer.type` is the optimizer. */
const keysOf = (path: string) => toPath(path.replace(/\.type$/, ""));

export const settingSchema = (spec: Spec, path: string) => fieldAt(spec, keysOf(path));

/** "Learning rate", "Layer 2", or "Layer 2: Units". */
export function settingName(spec: Spec, path: string): string {
  const keys = keysOf(path);
  const named = keys.slice(0, keys.findLastIndex((key) => typeof key === "string") + 1);
  // The spec may lack it, as when its optimizer has since been swapped.
  const { title = words(String(named.at(-1))) } = fieldAt(spec, named);
  const place = placeOf(keys);
  if (keys[0] === "output" && keys.length > 1) return `Output: ${title}`;
  if (!place) return title;
  if (keys[0] !== "layers") return `${title} ${place}`;
  return named.length < keys.length ? `Layer ${place}` : `Layer ${place}: ${title}`;
}

/** A layer in a few words, such as "Dense (8, Tanh)". */
export function layerName(spec: Spec, path: Path): string {
  const { title, width, activation } = caption(spec, path);
  const size = width && (getAt(spec, [...path, width]) as number);
  const traits = [size, activation !== "Linear" && activation].filter(Boolean).join(", ");
  return traits ? `${title} (${traits})` : title;
}

function worded(value: unknown, schema: Schema = {}): string {
  if (value === undefined) return "–";
  if (typeof value === "number") return typed(value);
  if (typeof value === "boolean") return value ? "on" : "off";
  if (typeof value === "string") return choices(schema).get(value)?.title ?? value;
  if (Array.isArray(value)) return value.map((item) => worded(item)).join(", ") || "none";
  if (!isObject(value)) return "none";
  return value.type ? worded(value.type, schema) : JSON.stringify(value);
}

/** A value, or a whole layer, in a few words. */
export function settingValue(
  spec: Spec,
  path: string,
  value = getAt(spec, path.split(".")),
): string {
  if (path === "training.steps_per_second" && value === null) return "flat out";
  if (path === "data.id") return dataset(value as string)?.title ?? worded(value);
  const keys = keysOf(path);
  const isLayer = keys[0] === "layers" && typeof keys.at(-1) === "number" && isObject(value);
  if (isLayer) return layerName(setAt(spec, keys, value), keys);
  if (keys[0] === "layers" && Array.isArray(value)) {
    const whole = setAt(spec, keys, value);
    return value.map((one, i) => settingValue(whole, `${path}.${i}`, one)).join(" → ") || "none";
  }
  return worded(value, settingSchema(spec, path));
}
