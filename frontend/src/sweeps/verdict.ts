/** What a sweep has shown, in words. */
import { type Measure, scoreWording } from "../compare/lines";
import { alternatives } from "../settings/schema";
import { lowered, plural } from "../ui/format";
import { settingSchema } from "./choices";
import { type Arm, bestArm, type Score, scoreOf, type Sweep, unitOf } from "./useSweep";

const MOST_NAMED = 2;
const FEWEST_FOR_A_TREND = 3;

export const VERDICTS: Record<Score["verdict"], string> = {
  best: "Best",
  within_noise: "Within noise",
  worse: "Worse",
  untested: "–",
  diverged: "Diverged",
};

/** How an arm stands against the best, in a word or two. */
export function standing(sweep: Sweep, arm: Arm, measure: Measure): string {
  const { verdict, doubt } = scoreOf(arm, measure);
  if (verdict === "diverged") return `Diverged on ${arm.diverged} of ${arm.runs.length}`;
  if (doubt === "tie") return "Tie";
  return doubt ? `Too few ${unitOf(sweep)}s to tell` : VERDICTS[verdict];
}

const doubted = ({ arms }: Sweep, measure: Measure, doubt: Score["doubt"]) =>
  arms.filter((arm) => scoreOf(arm, measure).doubt === doubt);

/** Whether some arm is neither shown to be worse than the best, nor its exact equal. */
export const isUnsettled = ({ arms }: Sweep, measure: Measure) =>
  arms.some((arm) => {
    const { verdict, doubt } = scoreOf(arm, measure);
    return doubt === "too_few" || (verdict === "within_noise" && !doubt);
  });

const named = (arms: Arm[]) =>
  arms.length > MOST_NAMED
    ? plural(arms.length, "other arm")
    : arms.map(({ label }) => label).join(" and ");

/** How many runs of each arm have finished, and so count. Nothing, before any has. */
export function sample(sweep: Sweep): string {
  const counts = sweep.arms.filter((arm) => !arm.diverged).map(({ finished }) => finished);
  const most = Math.max(0, ...counts);
  const least = Math.min(most, ...counts);
  const many = least < most ? `${least} to ${most} ${unitOf(sweep)}s` : plural(most, unitOf(sweep));
  return most ? `Scores are means over ${many}.` : "";
}

export function conclusion(sweep: Sweep, measure: Measure): string {
  const best = bestArm(sweep, measure);
  const { title, format } = scoreWording(measure, sweep.metric);
  if (!best) return sweep.status === "running" ? "Training…" : "No arm has a score to compare.";
  const mean = `${lowered(title)} ${format(scoreOf(best, measure).mean)}`;
  if (sweep.arms.length === 1) return `Mean ${mean}.`;
  const soFar = sweep.status === "finished" ? "" : " so far";
  const tied = doubted(sweep, measure, "tie");
  const lead = tied.length
    ? `They tie${soFar}: ${best.label} and ${named(tied)}, with ${mean}.`
    : `Best${soFar}: ${best.label}, with ${mean}.`;
  const judged = (verdict: Score["verdict"]) =>
    sweep.arms.filter((arm) => {
      const score = scoreOf(arm, measure);
      return score.verdict === verdict && !score.doubt;
    });
  const [unsure, close] = [doubted(sweep, measure, "too_few"), judged("within_noise")];
  if (unsure.length)
    return `${lead} Too few ${unitOf(sweep)}s to tell whether it beats ${named(unsure)}.`;
  if (close.length) return `${lead} Its lead over ${named(close)} is within noise.`;
  if (tied.length || judged("untested").length) return lead;
  if (!judged("worse").length) return `${lead} Every other arm diverged.`;
  return `${lead} Its lead is more than noise.`;
}

/** The best of a range that ends too soon lies at its end. Of two values, one always does. */
export function edgeHint(sweep: Sweep, measure: Measure): string {
  const best = bestArm(sweep, measure);
  if (!best || sweep.lesson || sweep.status !== "finished") return "";
  if (doubted(sweep, measure, "tie").length) return "";
  const hints = Object.entries(best.settings).map(([path, value]) => {
    const tried = [...new Set(sweep.arms.map(({ settings }) => settings[path]))];
    if (tried.length < FEWEST_FOR_A_TREND || !tried.every((one) => typeof one === "number"))
      return "";
    const [{ minimum, maximum } = {}] = alternatives(settingSchema(sweep.spec, path));
    const name = best.wording[path]?.name ?? path;
    if (value === Math.max(...tried) && value !== maximum)
      return `“${name}” did best at the highest value tried, so try higher ones.`;
    if (value === Math.min(...tried) && value !== minimum && value !== 0)
      return `“${name}” did best at the lowest value tried, so try lower ones.`;
    return "";
  });
  return hints.filter(Boolean).join(" ");
}
