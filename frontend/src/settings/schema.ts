/** The server's JSON schema of a spec, from which every form is made. */
import type { Spec } from "../api/types";
import { dotted, getAt, isObject, type Path } from "./paths";

export interface Described {
  title?: string;
  description?: string;
  formula?: string;
}

export interface Schema {
  $ref?: string;
  type?: string;
  title?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  maxItems?: number;
  "x-formula"?: string;
  "x-suggest"?: { min: number; max: number; log: boolean };
  "x-task"?: string;
  "x-live"?: boolean;
  "x-cosmetic"?: string[];
  "x-advanced"?: boolean;
  "x-options"?: Record<string, Described>;
}

let definitions: Record<string, Schema> = {};

export function learnSchema(openapi: { components: { schemas: Record<string, Schema> } }): void {
  definitions = openapi.components.schemas;
}

const root = (): Schema => definitions["RunSpec-Input"] ?? definitions.RunSpec ?? {};

function resolve({ $ref, ...own }: Schema): Schema {
  return { ...definitions[$ref?.split("/").at(-1) ?? ""], ...own };
}

/** The forms that a value may take: padding is a word or a number; a pace is a number or null. */
export const alternatives = (schema: Schema): Schema[] =>
  schema.anyOf?.flatMap((one) => alternatives(resolve(one))) ?? [schema];

export const allows = (schema: Schema, type: string) =>
  alternatives(schema).find((one) => one.type === type);

/** A union's members by their `type`: every layer, or every optimizer. */
export const variants = (schema: Schema): Map<string, Schema> =>
  new Map(schema.oneOf?.map(resolve).map((one) => [String(one.properties?.type?.default), one]));

/** The schema of this very value: for a union, the member that it is. */
function narrowed(schema: Schema, value: unknown): Schema {
  if (!schema.oneOf) return allows(schema, Array.isArray(value) ? "array" : "object") ?? schema;
  const type = getAt(value, ["type"]) ?? getAt(schema.default, ["type"]);
  return variants(schema).get(type as string) ?? {};
}

/** The schema of the field at `path`, as its parent declares it. */
export function fieldAt(spec: Spec, path: Path): Schema {
  const key = path.at(-1);
  if (key === undefined) return root();
  const parent = groupAt(spec, path.slice(0, -1));
  return resolve((typeof key === "number" ? parent.items : parent.properties?.[key]) ?? {});
}

/** The schema of what is at `path` now, with the fields that it has. */
export const groupAt = (spec: Spec, path: Path): Schema =>
  narrowed(fieldAt(spec, path), getAt(spec, path));

/** Whether it can change during a run. */
export const isLive = (spec: Spec, path: Path) => !!fieldAt(spec, path)["x-live"];

/** Whether it changes only what is shown, and not what is learned. */
export const isCosmetic = (path: Path) => !!root()["x-cosmetic"]?.includes(dotted(path));

export const describe = (schema: Schema): Described => ({
  title: schema.title,
  description: schema.description,
  formula: schema["x-formula"],
});

/** What can be chosen for a field, whether it names an option or is a union. */
export function choices(schema: Schema): Map<string, Described> {
  if (schema.oneOf) return new Map([...variants(schema)].map(([k, one]) => [k, describe(one)]));
  const names = alternatives(schema).flatMap((one) => one.enum ?? []);
  return new Map(names.map((name) => [name, schema["x-options"]?.[name] ?? { title: name }]));
}

function fits(schema: Schema, value: unknown): boolean {
  if (value === null) return !!allows(schema, "null");
  if (Array.isArray(value)) return !!allows(schema, "array");
  if (typeof value === "number") return !!(allows(schema, "number") ?? allows(schema, "integer"));
  return !!allows(schema, typeof value);
}

/**
 * `given` with every default filled in. It throws on what the page couldn't draw, such as an
 * unknown layer; whether the values make sense is for the server to say.
 */
export function filled(field: Schema, given: unknown, path: Path = []): unknown {
  const value = given === undefined ? (field.default ?? null) : given;
  const schema = narrowed(field, value);
  if (!fits(field.oneOf ? schema : field, value)) {
    const fault = given === undefined ? "is missing" : "is not of a kind that nablab knows";
    throw new Error(`${path.length ? `“${dotted(path)}”` : "The spec"} ${fault}.`);
  }
  if (Array.isArray(value)) {
    if (value.length > (schema.maxItems ?? Infinity)) {
      throw new Error(`“${dotted(path)}” may hold at most ${schema.maxItems}.`);
    }
    return value.map((item, i) => filled(resolve(schema.items ?? {}), item, [...path, i]));
  }
  if (!isObject(value) || isObject(schema.additionalProperties)) return value; // its keys are free
  const { properties = {} } = schema;
  const unknown = Object.keys(value).find((key) => !Object.hasOwn(properties, key));
  if (unknown) throw new Error(`“${dotted([...path, unknown])}” is not a setting.`);
  return Object.fromEntries(
    Object.entries(properties).map(([key, one]) => [
      key,
      filled(resolve(one), value[key], [...path, key]),
    ]),
  );
}

export const wholeSpec = (given: unknown) => filled(root(), given) as Spec;

function refit(field: Schema, value: unknown): unknown {
  const { items = {}, properties } = narrowed(field, value);
  if (Array.isArray(value)) return value.map((item) => refit(resolve(items), item));
  if (!isObject(value) || !properties) return value;
  return Object.fromEntries(
    Object.entries(properties).map(([key, one]) => [
      key,
      key in value ? refit(resolve(one), value[key]) : one.default,
    ]),
  );
}

/** With the settings that its plug-ins have now. One that has gone stays, for the server to name. */
export const refitted = (spec: Spec) => refit(root(), spec) as Spec;

/** Another member of a union, such as another optimizer, keeping the settings that both have. */
export function switched(union: Schema, current: unknown, type: string): unknown {
  const keys = Object.keys(variants(union).get(type)?.properties ?? {});
  const kept = Object.fromEntries(keys.map((key) => [key, getAt(current, [key])]));
  return filled(union, { ...kept, type });
}
