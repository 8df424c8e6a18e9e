import { expect, test } from "vitest";
import { emptyCurves, extend, extendValidation, line, MOST_HELD, visible } from "./curves";

const steps = (from: number, to: number) =>
  Array.from({ length: to - from + 1 }, (_, i) => from + i);

function grown(curves = emptyCurves(), step: number[], cost = step.map(Math.sin)) {
  const smooth = { smooth_cost: cost, smooth_accuracy: cost };
  extend(curves, {
    type: "metrics",
    step,
    cost,
    accuracy: cost,
    ...smooth,
    penalty: 0,
    learning_rate: 0.1,
  });
  return curves;
}

test("a spike, a dip and both ends survive thinning to two points a pixel", () => {
  const x = steps(1, 100_000);
  const y = x.map(Math.sin).with(41_233, 50).with(77_001, -50);
  const drawn = visible({ x, y }, [0, 100_000], 400);
  expect(drawn.x.length).toBeLessThanOrEqual(800);
  expect(drawn.x).toEqual(expect.arrayContaining([1, 41_234, 77_002, 100_000]));
  expect(drawn.y).toEqual(drawn.x.map((step) => y[step - 1]));
});

test("a missing value isn't taken for a zero", () => {
  const x = steps(1, 1000);
  const y = x.map((step) => (step % 2 ? 5 : step === 500 ? 4 : null));
  expect(visible({ x, y }, [0, 1000], 20).x).toContain(500);
});

test("a zoom shows its steps, and one beyond each edge", () => {
  const x = [10, 20, 30, 40, 50, 60];
  expect(visible({ x, y: x }, [25, 45], 400).x).toEqual([20, 30, 40, 50]);
});

test("50,000 updates stay within the bound, and keep an early spike", () => {
  const curves = emptyCurves();
  let most = 0;
  for (let step = 1; step < 100_000; step += 2) {
    grown(curves, [step, step + 1], [step === 777 ? 9 : Math.sin(step), 0]);
    most = Math.max(most, curves.step.length);
  }
  expect(most).toBeLessThanOrEqual(MOST_HELD);
  expect([curves.step[0], curves.step.at(-1)]).toEqual([1, 100_000]);
  expect(curves.cost[curves.step.indexOf(777)]).toBe(9);
  expect(curves.learning_rate).toEqual(curves.step.map(() => 0.1));
}, 60_000);

test("detail takes the place of the steps that it covers", () => {
  const coarse = grown(undefined, [1, 10, 20, 30], [1, 1, 1, 1]);
  const fine = grown(undefined, [9, 10, 11], [2, 2, 2]);
  expect(line(coarse, "cost", fine)).toEqual({ x: [1, 9, 10, 11, 20, 30], y: [1, 2, 2, 2, 1, 1] });
});

test("a validation sent again after a reconnect is kept once", () => {
  const curves = emptyCurves();
  const of = (...step: number[]) => ({ step, cost: step, accuracy: step, series: { own: step } });
  extendValidation(curves, of(5, 10));
  extendValidation(curves, of(10, 15));
  expect(curves.validation).toEqual(of(5, 10, 15));
});
