import { api, ofRun } from "../api/client";
import { useApi } from "../api/queries";
import type { Wire } from "../api/types";
import type { Measure } from "../compare/lines";

export type Sweep = Wire["Sweep"];
export type Arm = Wire["ArmResult"];
export type Score = Wire["Score"];

const REFRESH_MS = 400;

/** What each of an arm's runs has to itself. */
export const unitOf = ({ folds }: Sweep) => (folds ? "fold" : "seed");

export const scoreOf = (arm: Arm, measure: Measure) => arm.scores[measure] as Score;

export const bestArm = (sweep: Sweep, measure: Measure) =>
  sweep.arms.find((arm) => scoreOf(arm, measure).verdict === "best");

/** The sweep, kept current while it runs. */
export function useSweep(id: string): { sweep?: Sweep; error?: string } {
  const { data, error } = useApi<Sweep>(
    ["sweeps", id],
    (signal) => api.GET("/api/sweeps/{id}", { ...ofRun(id), signal }),
    {
      refetchInterval: ({ state }) =>
        !state.error && state.data?.status === "running" && REFRESH_MS,
    },
  );
  return { sweep: error ? undefined : data, error: error?.message };
}

export function useMeanCurves({ id, status }: Sweep, measure: Measure) {
  const params = { path: { id }, query: { measure } };
  return useApi<Wire["MeanCurves"]>(
    ["sweeps", id, measure, status], // its end asks once more
    (signal) => api.GET("/api/sweeps/{id}/curves", { params, signal }),
    {
      refetchInterval: status === "running" && REFRESH_MS,
      placeholderData: (last, query) =>
        query?.queryKey[1] === id && last?.measure === measure ? last : undefined,
    },
  ).data?.arms;
}
