import { expect, test } from "vitest";
import { parseNumber } from "./parseNumber";

test("a point, a comma and an exponent are all read", () => {
  expect(["0.01", "0,01", " 1e-2 ", ",01", "0,010"].map(parseNumber)).toEqual(Array(5).fill(0.01));
});

test("what is ambiguous or no number is refused, with the reason", () => {
  expect(() => parseNumber("1,000")).toThrow("Type 1000 or 1.000");
  for (const text of ["", "fast", "1,2,3", "Infinity"])
    expect(() => parseNumber(text)).toThrow("isn’t a number");
});
