/** What a sweep has shown, in words. */
import { type Measure, scoreWording } from "../compare/lines";
import { settingName, settingSchema } from "../compare/naming";
import { alternatives } from "../settings/schema";
import { lowered, plural } from "../ui/format";
import { bestArm, type Score, scoreOf, type Sweep } from "./useSweep";

const MOST_NAMED = 2;
const FEWEST_FOR_A_TREND = 3;

export const VERDICTS: Record<Score["verdict"], string> = {
  best: "Best",
  within_noise: "Within noise",
  worse: "Worse",
  untested: "–",
  diverged: "Diverged",
};

export function conclusion(sweep: Sweep, measure: Measure): string {
  const best = bestArm(sweep, measure);
  const { title, format } = scoreWording(measure, sweep.spec);
  if (!best) return sweep.status === "running" ? "Training…" : "No arm has a score to compare.";
  const mean = `${lowered(title)} ${format(scoreOf(best, measure).mean)}`;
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

/** The best of a range that ends too soon lies at its end. Of two values, one always does. */
export function edgeHint(sweep: Sweep, measure: Measure): string {
  const best = bestArm(sweep, measure);
  if (!best || sweep.lesson || sweep.status !== "finished") return "";
  const hints = Object.entries(best.settings).map(([path, value]) => {
    const tried = [...new Set(sweep.arms.map(({ settings }) => settings[path]))];
    if (tried.length < FEWEST_FOR_A_TREND || !tried.every((one) => typeof one === "number"))
      return "";
    const [{ minimum, maximum } = {}] = alternatives(settingSchema(sweep.spec, path));
    const name = settingName(sweep.spec, path);
    if (value === Math.max(...tried) && value !== maximum)
      return `“${name}” did best at the highest value tried, so try higher ones.`;
    if (value === Math.min(...tried) && value !== minimum && value !== 0)
      return `“${name}” did best at the lowest value tried, so try lower ones.`;
    return "";
  });
  return hints.filter(Boolean).join(" ");
}
