/** A small net would be trained before the eye could follow, so the page gives its run a pace. */
import type { Blueprint, Spec } from "../api/types";
import { setAt } from "../settings/paths";
import { tabStore } from "../ui/kept";

export const PACE = ["training", "steps_per_second"];

const SECONDS_TO_WATCH = 5;
const MOST_PRODUCTS = 2e9; // in all its forward passes: a few seconds of training
const FASTEST = 10_000;

/** Whether "Flat out" was the last choice made with the pace's own control. */
export const usePaceChoice = tabStore("pace", { flatOut: false });

export const isLeftToPage = (draft: Spec) =>
  draft.training.steps_per_second === null && !usePaceChoice.getState().flatOut;

/** A weight is used once at each position of its layer's output. */
function products({ layers, discriminator, total_steps, spec }: Blueprint): number {
  const each = [...layers, ...(discriminator ?? [])].map(({ parameters, shape }) =>
    shape.slice(0, -1).reduce((product, size) => product * size, parameters),
  );
  return each.reduce((sum, one) => sum + one, 0) * spec.training.batch_size * total_steps;
}

/** The spec of a draft's run. The draft stays as it is, so links and files gain no pace. */
export function paced(spec: Spec, blueprint: Blueprint): Spec {
  const pace = Number(Math.max(1, blueprint.total_steps / SECONDS_TO_WATCH).toPrecision(1));
  const wanted = isLeftToPage(spec) && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const small = products(blueprint) <= MOST_PRODUCTS && pace <= FASTEST;
  return wanted && small ? setAt(spec, PACE, pace) : spec;
}
