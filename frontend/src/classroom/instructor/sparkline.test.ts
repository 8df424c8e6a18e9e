import { expect, test } from "vitest";
import { sparkline } from "./sparkline";

test("a curve fills the box, from zero to its highest value", () => {
  expect(sparkline([1, 2, 5], [2, 1, 0])).toBe("M0.0 0.0L25.0 50.0L100.0 100.0");
});

test("a missing value breaks the line", () => {
  expect(sparkline([0, 1, 2], [1, null, 0.5])).toBe("M0.0 0.0M100.0 50.0");
});

test("a blow-up doesn't flatten what came before", () => {
  expect(sparkline([0, 1, 2], [1, 2, 1e30])).toBe("M0.0 75.0L50.0 50.0L100.0 0.0");
});

test("a negative R² rests on the floor", () => {
  expect(sparkline([0, 1], [-3, 0.5], 1)).toBe("M0.0 100.0L100.0 50.0");
});

test("no points, one point and a flat zero draw without NaN", () => {
  expect(sparkline([], [])).toBe("");
  expect(sparkline([1], [0])).toBe("M0.0 100.0");
});
