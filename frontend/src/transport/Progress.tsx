import { Anchor, Progress as Bar } from "@mantine/core";
import type { ReactNode } from "react";
import { useCatalogue } from "../api/catalogue";
import type { Run } from "../api/types";
import { wording } from "../charts/measures";
import { useChecked } from "../draft/check";
import { currentSpec, editAt } from "../draft/store";
import { isUntouched, useSession } from "../session/store";
import { count, duration, plural, shortCount } from "../ui/format";
import classes from "./Transport.module.css";

const trainLonger = () => editAt(["training", "epochs"], 2 * currentSpec().training.epochs);

function headline(run: Run | null, playing: boolean, faulty: boolean): string {
  if (!run && faulty) return "Something needs fixing first";
  if (!run || isUntouched(run)) return playing ? "Starting" : "Ready to train";
  if (run.status === "queued") return run.message ?? "Starting";
  if (run.status === "running") return "Training";
  if (run.status === "finished") return `Finished in ${duration(run.seconds)}`;
  return { paused: "Paused", stopped: "Stopped", diverged: "Diverged", failed: "Failed" }[
    run.status
  ];
}

function outlook(run: Run | null, rate: number | null, compiled: number): ReactNode {
  if ((!run || isUntouched(run)) && compiled < 1) return `Compiling, ${count(100 * compiled)}%`;
  if (run?.status === "queued") return run.progress !== null && `${count(100 * run.progress)}%`;
  if (run?.status === "running" && rate) {
    const speed = shortCount(Number(rate.toPrecision(2)));
    const left = duration(Math.max(1, (run.total_steps - run.step) / rate));
    return run.spec.training.steps_per_second ? `${left} left` : `${speed} steps/s · ${left} left`;
  }
  if (run?.status !== "finished") return null;
  const { title, format } = wording("accuracy", run.spec);
  return (
    <>
      {run.test && `Test ${title.replace("Acc", "acc")} ${format(run.test.accuracy)} · `}
      <Anchor component="button" inherit fw={550} onClick={trainLonger}>
        Train longer
      </Anchor>
    </>
  );
}

/** What the run is doing, how far it has come, and how long it has left. */
export function Progress() {
  const { run, playing, stepsPerSecond } = useSession();
  const { blueprint, problem } = useChecked();
  const compiled = useCatalogue((catalogue) => catalogue.compiled);
  const plan = run ?? blueprint;
  const step = run?.step ?? 0;
  const waiting = run?.status === "queued" && run.progress !== null;
  const share = waiting ? (run.progress ?? 0) : step / (plan?.total_steps ?? 1);
  const broken = run?.status === "diverged" || run?.status === "failed";
  return (
    <div className={classes.progress}>
      <div className={classes.line}>
        <b role="status">{headline(run, playing, !!problem)}</b>
        <span>{outlook(run, stepsPerSecond, compiled)}</span>
      </div>
      <Bar
        aria-label="Progress"
        size={5}
        value={100 * share}
        color={broken ? "red" : "var(--accent)"}
        striped={waiting}
        animated={waiting}
        transitionDuration={0}
      />
      <div className={classes.line}>
        <span>{plan && `Step ${count(step)} of ${count(plan.total_steps)}`}</span>
        <span>{plan && epochs(step, plan.steps_per_epoch, plan.spec.training.epochs)}</span>
      </div>
    </div>
  );
}

const epochs = (step: number, length: number, total: number) =>
  step ? `Epoch ${count(Math.ceil(step / length))} of ${count(total)}` : plural(total, "epoch");
