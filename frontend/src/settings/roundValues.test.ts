import { expect, test } from "vitest";
import { roundValues, stepped } from "./roundValues";
import type { Schema } from "./schema";

const range = (min: number, max: number, log: boolean) => ({ "x-suggest": { min, max, log } });
const RATE: Schema = { type: "number", ...range(1e-3, 1, true) };

test.each<[Schema, number[]]>([
  [RATE, [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1]],
  [{ type: "number", default: 0, ...range(1, 10, true) }, [0, 1, 3, 10]],
  [{ type: "integer", ...range(1, 32, true) }, [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32]],
  [{ type: "integer", ...range(10, 100, true) }, [10, 20, 30, 50, 100]],
  [{ type: "integer", ...range(2, 6, false) }, [2, 3, 4, 5, 6]],
  [
    { type: "number", ...range(0, 0.25, false) },
    [0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14, 0.16, 0.18, 0.2, 0.22, 0.24, 0.25],
  ],
])("%j has round values", (schema, values) => {
  expect(roundValues(schema)).toEqual(values);
});

test("a typed value steps to the values on either side, even from beyond the range", () => {
  expect([stepped(RATE, 0.02, -1), stepped(RATE, 0.02, 1)]).toEqual([0.01, 0.03]);
  expect([stepped(RATE, 1000, -1), stepped(RATE, 1000, 1)]).toEqual([1, undefined]);
});

test("an optional setting switches off below its lowest value", () => {
  const every: Schema = { anyOf: [{ type: "integer", minimum: 1 }, { type: "null" }] };
  expect([stepped(every, null, 1), stepped(every, 1, 1), stepped(every, 1, -1)]).toEqual([
    1,
    2,
    null,
  ]);
  expect(stepped(every, null, -1)).toBeUndefined();
});
