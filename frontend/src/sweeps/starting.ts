import { answer, api } from "../api/client";
import { currentSpec } from "../draft/store";
import { report } from "../ui/report";
import type { Sweep } from "./useSweep";

export function showSweep({ id }: Sweep): void {
  location.hash = `#/sweeps/${id}`;
}

export const findRate = () =>
  answer(api.POST("/api/sweeps/learning-rate", { body: currentSpec() })).then(showSweep, (error) =>
    report("The search can't start", error),
  );
