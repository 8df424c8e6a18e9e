import { expect, test } from "vitest";
import type { Spec } from "../api/types";
import { dotted } from "../settings/paths";
import { learnSchema } from "../settings/schema";
import { differing } from "./settings";

learnSchema({ components: { schemas: { RunSpec: { "x-cosmetic": ["name"] } } } });

const paths = (...specs: object[]) => differing(specs as Spec[]).map(dotted);
const dense = (units: number) => ({ type: "dense", units });

test("only what differs is listed, and never the name", () => {
  const first = { name: "a", seed: 1, layers: [dense(4), dense(2)] };
  expect(paths(first, { ...first, name: "b", layers: [dense(8), dense(2)] })).toEqual([
    "layers.0.units",
  ]);
});

test("a layer that only one has is one row", () => {
  expect(paths({ layers: [dense(4)] }, { layers: [dense(4), dense(2)] })).toEqual(["layers.1"]);
});

test("a setting of one kind of optimizer is listed only if it differs within that kind", () => {
  const adam = (beta1: number) => ({ optimizer: { type: "adam", beta1, beta2: 0.9 } });
  expect(paths({ optimizer: { type: "sgd" } }, adam(0.5), adam(0.8))).toEqual([
    "optimizer.type",
    "optimizer.beta1",
  ]);
});
