import { expect, test } from "vitest";
import { fitted, layOut, type Point } from "./layout";

const apart = ([x, y]: Point, [u, v]: Point) => Math.hypot(x - u, y - v);

/** Five groups of six, all equally far from each other, which no plane can show exactly. */
const groups = (within: number) =>
  Array.from({ length: 30 }, (_, i) =>
    Array.from({ length: 30 }, (_, j) =>
      i === j ? 0 : Math.floor(i / 6) === Math.floor(j / 6) ? within : 1,
    ),
  );

test("each point's nearest neighbour is of its own group", () => {
  const points = layOut(groups(0.2));
  points.forEach((point, i) => {
    const gaps = points.map((other) => apart(point, other) || Infinity);
    expect(Math.floor(gaps.indexOf(Math.min(...gaps)) / 6)).toBe(Math.floor(i / 6));
  });
});

test("a small change in the distances moves no point far", () => {
  const before = layOut(groups(0.2));
  const after = fitted(layOut(groups(0.18), before));
  fitted(before).forEach((point, i) => expect(apart(point, after[i] ?? [9, 9])).toBeLessThan(0.03));
});

test("a collapsed embedding still has a place for every point", () => {
  const places = fitted(layOut(groups(0).map((row) => row.fill(0)))).flat();
  expect(places.every((place) => Math.abs(place - 0.5) < 0.501)).toBe(true);
});
