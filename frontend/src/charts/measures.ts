/** How each measure of a run is named and written. The server names a task's own. */
import type { Wire } from "../api/types";
import { useChecked } from "../draft/check";
import { figure, percent, typed } from "../ui/format";
import type { Measure } from "./store";

export type Metric = Wire["Metric"];

const PLAIN = { format: figure, ticks: "~g", hover: ".3~g" };
const SHARE = { format: percent, ticks: "~%", hover: ".1%" };

export const COST = { title: "Cost", ...PLAIN };

/** Of what a run's `accuracy` holds. */
export const metricWording = ({ title, is_share }: Metric) => ({
  title,
  ...(is_share ? SHARE : PLAIN),
});

/** For the playground's charts, which follow the draft. */
export function wording(measure: Measure, task = useChecked.getState().task) {
  if (measure === "cost") return COST;
  if (measure === "accuracy")
    return task ? metricWording(task.metric) : { title: "Accuracy", ...SHARE };
  const format = (rate: number | null | undefined) => typed(Number(rate?.toPrecision(3) ?? 0));
  return { title: "Learning rate", ...PLAIN, format };
}
