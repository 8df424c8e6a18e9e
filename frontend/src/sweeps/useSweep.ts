import { answer, api, ofRun } from "../api/client";
import type { Wire } from "../api/types";
import type { Measure } from "../compare/lines";
import { useRefreshed } from "../compare/useRefreshed";

export type Sweep = Wire["Sweep"];
export type Arm = Wire["ArmResult"];
export type Score = Wire["Score"];

const REFRESH_MS = 400;

const isRunning = ({ status }: Sweep) => status === "running";

export const scoreOf = (arm: Arm, measure: Measure) => arm.scores[measure] as Score;

export const bestArm = (sweep: Sweep, measure: Measure) =>
  sweep.arms.find((arm) => scoreOf(arm, measure).verdict === "best");

/** The sweep, kept current while it runs. */
export function useSweep(id: string): { sweep?: Sweep; error?: string } {
  const ask = () => answer(api.GET("/api/sweeps/{id}", ofRun(id)));
  const { value, error } = useRefreshed(id, ask, isRunning, REFRESH_MS);
  return { sweep: value, error };
}

export function useMeanCurves(sweep: Sweep, measure: Measure): Wire["MeanCurve"][] | undefined {
  const params = { path: { id: sweep.id }, query: { measure } };
  async function ask() {
    const live = isRunning(sweep); // as of asking, so that the last answer is a whole one
    return { live, ...(await answer(api.GET("/api/sweeps/{id}/curves", { params }))) };
  }
  return useRefreshed(`${sweep.id} ${measure}`, ask, ({ live }) => live, REFRESH_MS).value?.arms;
}
