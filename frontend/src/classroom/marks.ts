/** Marks and attempts, in words. */
import type { Wire } from "../api/types";
import { figure, percent, plural } from "../ui/format";

export type Standing = Pick<Wire["StudentResult"], "best" | "attempts" | "not_comparable">;

/** A bare percentage is an accuracy. Anything else is named. */
export const accuracyText = (value: number | null | undefined, metric: Wire["Metric"]) =>
  metric.is_share ? percent(value) : `${metric.short} ${figure(value)}`;

export const markText = ({ validation, metric }: Wire["Mark"]) =>
  accuracyText(validation?.accuracy, metric);

/** "3 attempts", "1 not comparable": whichever there are. */
export const countsOf = ({ attempts, not_comparable }: Standing) => [
  ...(attempts ? [plural(attempts, "attempt")] : []),
  ...(not_comparable ? [`${not_comparable} not comparable`] : []),
];

export const NOT_COMPARABLE =
  "A run on other examples than the assignment’s is not comparable, and gets no mark.";

/** "91.2% · Passed", or "Done" for a lesson. Empty if there is nothing to tell yet. */
export function gradeText({ score, metric, passed }: Wire["Grade"], isLesson: boolean): string {
  if (isLesson) return passed ? "Done" : "";
  const texts = [score !== null && accuracyText(score, metric), passed && "Passed"];
  return texts.filter(Boolean).join(" · ");
}
