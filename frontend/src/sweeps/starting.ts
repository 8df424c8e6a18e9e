import { answer, api } from "../api/client";
import { currentSpec } from "../draft/store";
import { report } from "../ui/report";
import type { Sweep } from "./useSweep";

// What the controls offer. The server has the last word.
export const MAX_ARMS = 256;
export const MAX_FOLDS = 20;
export const MAX_SEEDS = 100;
export const MAX_RUNS = 1000;

export function showSweep({ id }: Sweep): void {
  location.hash = `#/sweeps/${id}`;
}

export const findRate = () =>
  answer(api.POST("/api/sweeps/learning-rate", { body: currentSpec() })).then(showSweep, (error) =>
    report("The search can't start", error),
  );
