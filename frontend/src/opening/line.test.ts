import { expect, test } from "vitest";
import { neuronOf, score, STEEPNESS } from "./line";

test("the loss is the cross-entropy of a sigmoid that is a half on the line", () => {
  const level = neuronOf([
    [-1, 0.2],
    [3, 0.2],
  ]);
  const p = 1 / (1 + Math.exp(-STEEPNESS * 0.3));
  const { loss, wrong } = score(level, { x: [7, -2], y: [0.5, 0.5], target: [1, 0] });
  expect(loss).toBeCloseTo(-(Math.log(p) + Math.log(1 - p)) / 2);
  expect(wrong).toBe(1);
});
