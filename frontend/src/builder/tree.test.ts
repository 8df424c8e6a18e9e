import { expect, test } from "vitest";
import type { Layer, Spec } from "../api/types";
import { getAt } from "../settings/paths";
import { canMove, layerBefore, layerHolding, moved, nudged, type Placed } from "./tree";

const dense = (units: number) => ({ type: "dense", units });
const NET = {
  layers: [
    dense(1),
    { type: "residual", layers: [dense(2), { type: "parallel", branches: [[dense(3)], []] }] },
    dense(4),
  ],
} as Spec;

const sketch = (layers: Layer[]): string =>
  layers
    .map((layer) => {
      if (layer.type === "residual") return `(${sketch(layer.layers)})`;
      if (layer.type === "parallel") return `[${layer.branches.map(sketch).join("|")}]`;
      return layer.type === "dense" && layer.units;
    })
    .join("");

test.each([
  [["layers", 0], ["layers", 3], "(2[3|])41"],
  [["layers", 2], ["layers", 0], "41(2[3|])"],
  [["layers", 0], ["layers", 1, "layers", 1, "branches", 1, 0], "(2[3|1])4"],
  [["layers", 1, "layers", 0], ["layers", 1, "layers", 1, "branches", 0, 1], "1([32|])4"],
  [["layers", 1, "layers", 1, "branches", 0, 0], ["layers", 1], "13(2[|])4"],
])("%j dropped at %j gives %s", (from, gap, result) => {
  const { spec, path } = moved(NET, from, gap);
  expect(sketch(spec.layers)).toBe(result);
  expect(getAt(spec, path)).toBe(getAt(NET, from));
});

test("a block can't be dropped in itself, or where it is", () => {
  const gaps = [[0], [1], [1, "layers", 0], [2], [3]];
  const allowed = gaps.filter((gap) => canMove(["layers", 1], ["layers", ...gap]));
  expect(allowed).toEqual([[0], [3]]);
});

test("nudging visits every place in reading order, and stops at the end", () => {
  const seen = [];
  let at: Placed | null = { spec: NET, path: ["layers", 0] };
  while ((at = nudged(at.spec, at.path, 1))) seen.push(sketch(at.spec.layers));
  // prettier-ignore
  expect(seen).toEqual([
    "(12[3|])4", "(21[3|])4", "(2[13|])4", "(2[31|])4", "(2[3|1])4", "(2[3|]1)4", "(2[3|])14", "(2[3|])41",
  ]);
  expect(nudged(NET, ["layers", 0], -1)).toBeNull();
});

test("a fault belongs to the innermost layer that holds it", () => {
  const inner = ["layers", 1, "branches", 0, 2];
  expect(layerHolding([...inner, "size"])).toEqual(inner);
  expect(layerHolding(["layers", 1, "branches", 0])).toEqual(["layers", 1]);
  expect(layerHolding(["output", "activation"])).toEqual(["output"]);
  expect(layerHolding(["layers"])).toEqual([]);
  expect(layerHolding(["data", "features", 1])).toEqual([]);
});

test("the start of a branch is fed by whatever feeds its block", () => {
  expect(layerBefore(["layers", 1, "layers", 0, "branches", 1, 0])).toEqual(["layers", 0]);
  expect(layerBefore(["layers", 0, "layers", 0])).toBeNull();
});
