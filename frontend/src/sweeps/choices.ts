/** What the form offers to vary, and how what is typed becomes a request. */
import type { Spec, Wire } from "../api/types";
import { netOf, placeOf } from "../builder/tree";
import { roundValues } from "../settings/roundValues";
import { dotted, getAt, isObject, type Path, startsWith, toPath } from "../settings/paths";
import { allows, choices, fieldAt, groupAt } from "../settings/schema";
import type { Wording } from "../settings/wording";

export interface Variable {
  path: string;
  label: string;
  group: string;
  /** Values worth trying, as they would be typed. */
  suggestion: string;
}

const NOT_OFFERED =
  /^(name|seed|data\.(id|folds?|split|group|test|tokens|forecast|series_by)|training\.(steps_per_second|\w+_every)|loss\.type)$/;
const SPAN = /^(\S+)\s+to\s+(\S+)$/;
const MOST_OPTIONS = 4;

/** A union's `type` stands for the union: `optimizer.type` is the optimizer. */
export const settingSchema = (spec: Spec, path: string) =>
  fieldAt(spec, toPath(path.replace(/\.type$/, "")));

function suggestion(spec: Spec, path: Path): string {
  const now = getAt(spec, path);
  const schema = settingSchema(spec, dotted(path));
  const named = [...choices(schema).keys()].filter((name) => name !== now);
  if (named.length) return [`${now as string | null}`, ...named].slice(0, MOST_OPTIONS).join(", ");
  if (allows(schema, "boolean")) return "false, true";
  const values = roundValues(schema);
  const stride = Math.max(1, Math.round(values.length / 7));
  const at = values.findLastIndex((one) => one <= Number(now));
  const first = Math.max(0, Math.min(at - 2 * stride, values.length - 1 - 3 * stride));
  const spread = values.filter((_, i) => i >= first && (i - first) % stride === 0);
  return spread.slice(0, MOST_OPTIONS).join(", ");
}

function leaves(value: unknown, path: Path): Path[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => leaves(item, [...path, i]));
  if (!isObject(value)) return [path];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
}

const isOfLayer = (path: Path) => startsWith(path, netOf(path));

export function variables(spec: Spec, wording: Wording): Variable[] {
  const first = ["optimizer", "layers", "training", "regularization"].reverse();
  const precedence = (path: Path) => first.indexOf(String(path[0]));
  return leaves(spec, [])
    .filter((path) => !NOT_OFFERED.test(dotted(path)))
    .filter((path) => !(isOfLayer(path) && path.at(-1) === "type"))
    .filter((path) => path[0] !== "data" || getAt(spec, path) !== null)
    .sort((a, b) => precedence(b) - precedence(a))
    .map((path) => {
      const owner = path.slice(0, -1);
      return {
        path: dotted(path),
        label: wording[dotted(path)]?.name ?? "…",
        group: isOfLayer(path)
          ? `Layer ${placeOf(owner)}, ${groupAt(spec, owner).title}`
          : (fieldAt(spec, path.slice(0, 1)).title ?? ""),
        suggestion: suggestion(spec, path),
      };
    })
    .filter((variable) => variable.suggestion);
}

function parsed(word: string): unknown {
  if (word === "true" || word === "false") return word === "true";
  if (word === "null") return null;
  return Number.isFinite(Number(word)) ? Number(word) : word;
}

/** "0,01" could be one number or two. */
export const ambiguity = (typed: string) =>
  /(?<![\d.])0,\d/.test(typed)
    ? "Write a decimal with a point, as in 0.01, and put a space after each comma."
    : undefined;

/** "1, 2, 4" is a list, and "0.001 to 1" a span. */
export function valuesOf(typed: string): unknown[] | Wire["Span"] {
  const [, min, max] = SPAN.exec(typed.trim()) ?? [];
  if ([min, max].every((end) => Number.isFinite(Number(end))))
    return { min: Number(min), max: Number(max), count: 5 };
  return typed
    .split(/[,;\s]+/)
    .filter(Boolean)
    .map(parsed);
}
