/** What can be done to a card, and which card is open, dragged or about to take the focus. */
import { create } from "zustand";
import { dataset } from "../api/catalogue";
import type { Spec } from "../api/types";
import { useChecked } from "../draft/check";
import { currentSpec, edit } from "../draft/store";
import { dotted, getAt, type Path } from "../settings/paths";
import { fieldAt, filled } from "../settings/schema";
import * as tree from "./tree";

interface Builder {
  opened: string | null;
  dragged: Path | null;
  focusing: string | null;
  wide: boolean;
}

export const useBuilder = create<Builder>(() => ({
  opened: null,
  dragged: null,
  focusing: null,
  wide: false,
}));

function land(placed: tree.Placed | null): void {
  if (!placed) return;
  edit(placed.spec);
  useBuilder.setState({ opened: null, dragged: null, focusing: dotted(placed.path) });
}

/** Settings that make a new layer useful at once, where the schema's defaults would be inert. */
function starter(spec: Spec, gap: Path, type: string): object {
  const before = tree.layerBefore(gap);
  const summary = before && tree.summaryAt(useChecked.getState().layers, before);
  const data = dataset(spec.data.id);
  const shape = summary?.shape ?? data?.shape ?? [];
  const activation = data?.kind === "points" ? "tanh" : "relu";
  const width = before ? shape.at(-1) : undefined; // the same width needs no projected shortcut
  const image = shape.length === 3;
  const inner = image ? { type: "conv", filters: width } : { type: "dense", units: width };
  const branch = (size: number) => [
    image ? { type: "conv", size, activation } : { type: "dense", units: 4, activation },
  ];
  const starters: Record<string, object> = {
    dense: { activation, units: data?.kind === "image" ? 64 : undefined },
    conv: { activation },
    activation: { activation },
    residual: { activation, layers: [{ ...inner, activation }, inner] },
    parallel: { branches: [branch(1), branch(3)] },
  };
  return { type, ...starters[type] };
}

export function add(gap: Path, type: string): void {
  const spec = currentSpec();
  const layer = filled(fieldAt(spec, gap), starter(spec, gap, type));
  land({ spec: tree.inserted(spec, gap, layer), path: gap });
}

export function remove(path: Path): void {
  const spec = tree.removed(currentSpec(), path);
  land({ spec, path: getAt(spec, path) ? path : (tree.layerBefore(path) ?? ["output"]) });
}

export function duplicate(path: Path): void {
  const spec = currentSpec();
  const next = tree.beside(path, 1);
  land({ spec: tree.inserted(spec, next, getAt(spec, path)), path: next });
}

export const move = (from: Path, gap: Path) => land(tree.moved(currentSpec(), from, gap));
export const nudge = (path: Path, by: 1 | -1) => land(tree.nudged(currentSpec(), path, by));
