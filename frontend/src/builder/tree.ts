/**
 * Rearranging layers, however deeply nested. A layer's path ends in its index in a list, and so
 * does a gap's: the gap is just before the layer that has the same path.
 */
import type { Layer, LayerSummary, Spec } from "../api/types";
import { dotted, getAt, type Path, setAt, startsWith } from "../settings/paths";

export interface Placed {
  spec: Spec;
  path: Path;
}

export const indexOf = (path: Path) => Number(path.at(-1));
export const beside = (path: Path, by: number): Path => path.with(-1, indexOf(path) + by);

export const DISCRIMINATOR: Path = ["loss", "discriminator"];

/** The top-level list that holds a layer or a gap. A GAN has two. */
export const netOf = (path: Path): Path =>
  startsWith(path, DISCRIMINATOR) ? DISCRIMINATOR : ["layers"];

/** How many random numbers the first layer is given in the data's place, if it is. */
export const noiseSize = ({ loss }: Spec) => ("noise_size" in loss ? loss.noise_size : undefined);

/** The server's summaries of both. */
export interface Summaries {
  layers: LayerSummary[];
  discriminator: LayerSummary[];
}

/** The lists of layers inside a block; none for any other layer. */
export function listsIn(layer: Layer, path: Path): Path[] {
  if ("layers" in layer) return [[...path, "layers"]];
  return "branches" in layer ? layer.branches.map((_, i) => [...path, "branches", i]) : [];
}

function spliced(spec: Spec, path: Path, removed: number, ...added: unknown[]): Spec {
  const list = path.slice(0, -1);
  const items = getAt(spec, list) as unknown[];
  return setAt(spec, list, items.toSpliced(indexOf(path), removed, ...added));
}

export const inserted = (spec: Spec, gap: Path, item: unknown) => spliced(spec, gap, 0, item);
export const replaced = (spec: Spec, path: Path, items: unknown[]) =>
  spliced(spec, path, 1, ...items);
export const removed = (spec: Spec, path: Path) => spliced(spec, path, 1);

/** A block can't go inside itself, and the gaps on either side of a layer are where it is. */
export const canMove = (from: Path, gap: Path) =>
  !startsWith(gap, from) && dotted(gap) !== dotted(beside(from, 1));

export function moved(spec: Spec, from: Path, gap: Path): Placed {
  const depth = from.length - 1;
  const later = startsWith(gap, from.slice(0, -1)) && Number(gap[depth]) > indexOf(from);
  const path = later ? gap.with(depth, Number(gap[depth]) - 1) : gap;
  return { spec: inserted(removed(spec, from), path, getAt(spec, from)), path };
}

/** Every gap, in reading order. */
function gaps(spec: Spec, list: Path): Path[] {
  const inside = (layer: Layer, i: number) =>
    listsIn(layer, [...list, i]).flatMap((inner) => gaps(spec, inner));
  const layers = getAt(spec, list) as Layer[];
  return [[...list, 0], ...layers.flatMap((layer, i) => [...inside(layer, i), [...list, i + 1]])];
}

/** One gap earlier or later, which takes a layer into a block, through it and out again. */
export function nudged(spec: Spec, from: Path, by: 1 | -1): Placed | null {
  const rest = removed(spec, from);
  const all = gaps(rest, netOf(from));
  const path = all[all.map(dotted).indexOf(dotted(from)) + by];
  return path ? { spec: inserted(rest, path, getAt(spec, from)), path } : null;
}

/** The server's summary of a layer, which mirrors the spec's nesting. */
export function summaryAt(summaries: Summaries, path: Path) {
  const net = netOf(path);
  const inside = path.slice(net.length).map((key) => (key === "layers" ? "children" : key));
  return getAt(summaries, [...net.slice(-1), ...inside]) as LayerSummary | undefined;
}

/** The innermost layer that holds `path`, or an empty path if none does. */
export function layerHolding(path: Path): Path {
  if (path[0] === "output") return ["output"];
  const isLayer = (_: unknown, i: number) =>
    path[i - 1] === "layers" || path[i - 1] === "discriminator" || path[i - 2] === "branches";
  return path.slice(0, path.findLastIndex(isLayer) + 1);
}

/** The layer whose output arrives at a gap, or null at the net's input. */
export function layerBefore(gap: Path): Path | null {
  if (indexOf(gap) > 0) return beside(gap, -1);
  const block = layerHolding(gap.slice(0, -1));
  return block.length ? layerBefore(block) : null;
}

/** A layer's place as the charts name it, from 1: "2", "2.1" in a block, or "D.2". */
export const placeOf = (path: Path) =>
  (netOf(path) === DISCRIMINATOR ? "D." : "") +
  path
    .filter((key) => typeof key === "number")
    .map((index) => index + 1)
    .join(".");

/**
 * The indices of the top-level layers, by column. As in class, a layer with weights and the
 * weightless ones that follow it (batch norm, pooling, dropout) count as one stage.
 */
export function stages(layers: Layer[]): number[][] {
  const columns: number[][] = [];
  layers.forEach((layer, i) => {
    if (i === 0 || "init" in layer || listsIn(layer, []).length) columns.push([]);
    columns.at(-1)?.push(i);
  });
  return columns;
}
