/** What can be done to a card, and which card is open, dragged or about to take the focus. */
import { create } from "zustand";
import { dataset } from "../api/catalogue";
import { answer, api } from "../api/client";
import { useChecked } from "../draft/check";
import { currentSpec, edit } from "../draft/store";
import { differences, dotted, getAt, type Path } from "../settings/paths";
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

/** The server gives the new layer settings that suit its place, which must still be there by then. */
export async function add(gap: Path, type: string): Promise<void> {
  const net = () => getAt(currentSpec(), tree.netOf(gap));
  const asked = net();
  const before = tree.layerBefore(gap);
  const summary = before && tree.summaryAt(useChecked.getState(), before);
  const data = dataset(currentSpec().data.id);
  const noise = tree.netOf(gap) === tree.DISCRIMINATOR ? undefined : tree.noiseSize(currentSpec());
  const shape = summary?.shape ?? (noise ? [noise] : data?.shape) ?? [];
  const body = { type, shape, first: !summary && !noise, data: data?.kind ?? "table" };
  const layer = await answer(api.POST("/api/layers", { body }));
  if (differences(asked, net()).length) throw new Error("The net changed meanwhile. Add it again.");
  land({ spec: tree.inserted(currentSpec(), gap, layer), path: gap });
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

/** Swaps a layer for the ones that it is made of. The net is the same, so it keeps a run's weights. */
export function openUp(path: Path, parts: unknown[], run?: string): void {
  const spec = tree.replaced(currentSpec(), path, parts);
  land({ spec: run ? { ...spec, start: { run } } : spec, path });
}

export const move = (from: Path, gap: Path) => land(tree.moved(currentSpec(), from, gap));
export const nudge = (path: Path, by: 1 | -1) => land(tree.nudged(currentSpec(), path, by));
