import { Anchor, Progress as Bar } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { useCatalogue } from "../api/catalogue";
import type { Run } from "../api/types";
import { useChecked } from "../draft/check";
import { forkAt } from "../session/controls";
import { isFreshFork, isUntouched, rewindTo, useSession } from "../session/store";
import { count, duration, plural, shortCount } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Timeline } from "./Timeline";
import { TrainLonger } from "./TrainLonger";
import classes from "./Transport.module.css";

function Link(props: { onClick: () => void; children: string }) {
  const watching = useSession(({ setAside }) => !!setAside);
  return !watching && <Anchor component="button" inherit fw={550} {...props} />;
}

function headline(run: Run | null, playing: boolean, faulty: boolean, compiled: number): ReactNode {
  if (!run && faulty) return "Something needs fixing first";
  if (!run || isUntouched(run)) {
    if (playing) return "Starting";
    return (
      <>
        Ready<span className={compiled < 1 ? classes.ifRoom : undefined}> to train</span>
      </>
    );
  }
  if (isFreshFork(run)) return "Forked";
  if (run.status === "queued") return run.message ?? "Starting";
  if (run.status === "running") return "Training";
  if (run.status === "finished") {
    return (
      <>
        Finished<span className={classes.ifRoom}> in {duration(run.seconds)}</span>
      </>
    );
  }
  return { paused: "Paused", stopped: "Stopped", diverged: "Diverged", failed: "Failed" }[
    run.status
  ];
}

function outlook(run: Run | null, rate: number | null, compiled: number): ReactNode {
  if ((!run || isUntouched(run)) && compiled < 1) return `Compiling, ${count(100 * compiled)}%`;
  if (run && isFreshFork(run)) return "Edit, then press Play";
  if (run?.status === "queued") return run.progress !== null && `${count(100 * run.progress)}%`;
  if (run?.status === "running" && rate) {
    const speed = shortCount(Number(rate.toPrecision(2)));
    const left = duration(Math.max(1, (run.total_steps - run.step) / rate));
    const paced = run.spec.training.steps_per_second;
    return (
      <>
        {!paced && <span className={classes.ifRoom}>{speed} steps/s · </span>}
        {left} left
      </>
    );
  }
  return run?.status === "finished" && <TrainLonger />;
}

/** What the run is doing, how far it has come, and how long it has left. */
export function Progress() {
  const { run, playing, stepsPerSecond, viewedStep } = useSession();
  const { blueprint, problem } = useChecked();
  const compiled = useCatalogue((catalogue) => catalogue.compiled);
  const plan = run ?? blueprint;
  const step = viewedStep ?? run?.step ?? 0;
  const waiting = run?.status === "queued" && run.progress !== null;
  const share = waiting ? (run.progress ?? 0) : step / (plan?.total_steps ?? 1);
  const broken = run?.status === "diverged" || run?.status === "failed";
  return (
    <div className={classes.progress}>
      <div className={classes.line}>
        <b role="status">
          {viewedStep === null ? headline(run, playing, !!problem, compiled) : "Rewound"}
        </b>
        {viewedStep === null ? (
          <span>{outlook(run, stepsPerSecond, compiled)}</span>
        ) : (
          <span className={classes.rewound}>
            <Link onClick={() => void forkAt(viewedStep)}>Fork here</Link>
            <IconButton
              label="Back to now"
              icon={IconX}
              iconSize={14}
              size={18}
              onClick={() => rewindTo(null)}
            />
          </span>
        )}
      </div>
      <Timeline>
        <Bar
          aria-label="Progress"
          size={5}
          value={100 * share}
          color={broken ? "red" : "var(--accent)"}
          striped={waiting}
          animated={waiting}
          transitionDuration={0}
        />
      </Timeline>
      <div className={classes.line}>
        {plan && (
          <span>
            Step {count(step)} of {count(plan.total_steps)}
          </span>
        )}
        <span className={classes.ifRoom}>
          {plan &&
            epochs(step, plan.steps_per_epoch, Math.ceil(plan.total_steps / plan.steps_per_epoch))}
        </span>
      </div>
    </div>
  );
}

const epochs = (step: number, length: number, total: number) =>
  step ? `Epoch ${count(Math.ceil(step / length))} of ${count(total)}` : plural(total, "epoch");
