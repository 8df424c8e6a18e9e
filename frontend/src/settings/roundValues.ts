/** The round values that a setting's buttons and slider move between, so that nobody need type. */
import { allows, type Schema } from "./schema";

const round = (value: number) => Number(value.toPrecision(10));

function powers(base: number, multiples: number[], min: number, max: number): number[] {
  const values = [];
  const lowest = Math.floor(Math.log(min) / Math.log(base));
  for (let power = base ** lowest; power <= max * base; power *= base) {
    values.push(...multiples.map((multiple) => round(multiple * power)));
  }
  return values;
}

function evenly(min: number, max: number, whole: boolean): number[] {
  const finest = Math.max((max - min) / 20, whole ? 1 : 0);
  const step = powers(10, [1, 2, 5], finest, finest).find((size) => size >= finest) ?? finest;
  const first = Math.ceil(min / step);
  return Array.from({ length: 21 }, (_, i) => round((first + i) * step));
}

export function roundValues(schema: Schema): number[] {
  const suggested = schema["x-suggest"];
  if (!suggested) return [];
  const { min, max, log } = suggested;
  const whole = !!allows(schema, "integer");
  let values: number[];
  if (!log) values = evenly(min, max, whole);
  else if (!whole) values = powers(10, [1, 3], min, max);
  else if (Math.log2(max) % 1) values = powers(10, [1, 2, 3, 5], min, max);
  else values = [5, 7, 10, ...powers(2, [1, 1.5], min, max).filter(Number.isInteger)];
  const off = schema.default === 0 ? [0] : []; // a penalty's range is logarithmic, yet starts at 0
  const within = values.filter((one) => one > min && one < max);
  return [...new Set([...off, min, ...within, max])].sort((a, b) => a - b);
}

/** The next value up or down: null where the setting switches off, undefined at the end. */
export function stepped(schema: Schema, value: number | null, direction: 1 | -1) {
  const values = roundValues(schema);
  const lowest = (allows(schema, "integer") ?? allows(schema, "number"))?.minimum ?? 0;
  if (value === null) return direction > 0 ? (values[0] ?? lowest) : undefined;
  const candidates = values.length ? values : [value - 1, value + 1].filter((one) => one >= lowest);
  if (direction > 0) return candidates.find((one) => one > value);
  return candidates.findLast((one) => one < value) ?? (allows(schema, "null") ? null : undefined);
}
