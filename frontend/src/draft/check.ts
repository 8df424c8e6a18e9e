/** What the server makes of the draft: every layer's shape, or what is wrong with it. */
import { create } from "zustand";
import { api, answer, ApiError } from "../api/client";
import type { Blueprint, LayerSummary, Spec } from "../api/types";
import { dotted, type Path, startsWith } from "../settings/paths";
import { currentSpec } from "./store";

export interface Problem {
  path: Path;
  message: string;
  /** Fields to merge into the object at `path`. */
  fix: Record<string, unknown> | null;
}

interface Checked {
  blueprint: Blueprint | null;
  /** Past a fault there are no shapes, but the layers before it still have theirs. */
  layers: LayerSummary[];
  discriminator: LayerSummary[];
  /** What the net is for, and how it is measured. It outlasts a fault. */
  task: Blueprint["task"] | null;
  /** The Result tabs, and the data that they are for. They too outlast a fault. */
  views: { data: string; names: string[] } | null;
  problem: Problem | null;
}

export const useChecked = create<Checked>(() => ({
  blueprint: null,
  layers: [],
  discriminator: [],
  task: null,
  views: null,
  problem: null,
}));

export const useProblemAt = (path: Path) =>
  useChecked(({ problem }) => (problem && dotted(problem.path) === dotted(path) ? problem : null));

const ask = (spec: Spec) => answer(api.POST("/api/check", { body: spec }));

const partsOf = ({ spec, layers, discriminator, task, views }: Blueprint) => ({
  layers,
  discriminator: discriminator ?? [],
  task,
  views: { data: spec.data.id, names: views },
});

async function beforeFault(spec: Spec, { path }: Problem) {
  const sound = spec.layers.slice(
    0,
    startsWith(path, ["layers"]) ? Number(path[1] ?? 0) : Infinity,
  );
  const found = await ask({ ...spec, layers: sound }).catch(() => null);
  const { views, task } = useChecked.getState();
  if (!found) return { layers: [], discriminator: [], views, task };
  return { ...partsOf(found), layers: found.layers.slice(0, -1) };
}

async function examine(spec: Spec): Promise<Checked> {
  try {
    const blueprint = await ask(spec);
    return { blueprint, ...partsOf(blueprint), problem: null };
  } catch (error) {
    const detail = error instanceof ApiError && error.problems[0];
    if (!detail) throw error;
    const problem = { path: detail.loc, message: detail.msg, fix: detail.fix ?? null };
    return { blueprint: null, ...(await beforeFault(spec, problem)), problem };
  }
}

const verdicts = new WeakMap<Spec, Promise<Checked>>();

/** Asks once for each version of the draft. The blueprint is null if it can't work. */
export async function check(spec: Spec): Promise<Blueprint | null> {
  const verdict = verdicts.get(spec) ?? examine(spec);
  verdicts.set(spec, verdict);
  verdict.catch(() => verdicts.delete(spec));
  const checked = await verdict;
  if (spec === currentSpec()) useChecked.setState(checked);
  return checked.blueprint;
}
