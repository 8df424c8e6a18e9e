/** What a sweep has shown, in words. */
import { type Measure, measureWording } from "../compare/lines";
import { plural } from "../ui/format";
import { bestArm, type Score, scoreOf, type Sweep } from "./useSweep";

const MOST_NAMED = 2;

export const VERDICTS: Record<Score["verdict"], string> = {
  best: "Best",
  within_noise: "Within noise",
  worse: "Worse",
  untested: "–",
  diverged: "Diverged",
};

export function conclusion(sweep: Sweep, measure: Measure): string {
  const best = bestArm(sweep, measure);
  const { title, format } = measureWording(measure, sweep.spec);
  if (!best) return sweep.status === "running" ? "Training…" : "No arm has a score to compare.";
  const mean = `${title.replace(/^./, (c) => c.toLowerCase())} ${format(scoreOf(best, measure).mean)}`;
  if (sweep.arms.length === 1) return `Mean ${mean}.`;
  const lead = `Best${sweep.status === "finished" ? "" : " so far"}: ${best.label}, with ${mean}.`;
  const judged = (verdict: Score["verdict"]) =>
    sweep.arms.filter((arm) => scoreOf(arm, measure).verdict === verdict);
  const close = judged("within_noise");
  if (sweep.seeds.length < 2) return `${lead} One seed can’t tell a difference from noise.`;
  if (close.length) {
    const named = close.map(({ label }) => label).join(" and ");
    const others = close.length > MOST_NAMED ? plural(close.length, "other arm") : named;
    return `${lead} Its lead over ${others} is within noise: more seeds may settle it.`;
  }
  if (judged("untested").length) return lead;
  if (!judged("worse").length) return `${lead} Every other arm diverged.`;
  return `${lead} Its lead is more than noise.`;
}
