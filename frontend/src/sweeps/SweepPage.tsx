import { Button, Group } from "@mantine/core";
import { answer, api, hasStatus, ofRun } from "../api/client";
import type { Measure } from "../compare/lines";
import { differing } from "../compare/settings";
import { currentSpec, load } from "../draft/store";
import runClasses from "../runs/runs.module.css";
import { dotted } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { ActionButton } from "../ui/action";
import { Awaited } from "../ui/Awaited";
import { count, plural } from "../ui/format";
import { Panel } from "../ui/Panel";
import { report } from "../ui/report";
import { MAX_RUNS, MAX_SEEDS, showSweep } from "./starting";
import { SweepResults } from "./SweepResults";
import classes from "./sweeps.module.css";
import { type Arm, bestArm, type Sweep, useSweep } from "./useSweep";
import { isUnsettled } from "./verdict";

const ENOUGH_SEEDS = 10;

const stop = (id: string) =>
  answer(api.POST("/api/sweeps/{id}/stop", ofRun(id))).catch(
    (error) => hasStatus(error, 409) || report("The sweep can't be stopped", error),
  );

/** The arm's settings become the draft. If that is the same net, it keeps its length and pace. */
async function adopt({ folds }: Sweep, { runs: [first = ""], settings }: Arm): Promise<void> {
  const { spec } = await answer(api.GET("/api/runs/{id}", ofRun(first)));
  const draft = currentSpec();
  const data = folds ? { ...spec.data, folds: null, fold: null } : spec.data;
  const theirs = wholeSpec({ ...spec, name: "", data });
  const sameData = draft.data.id === spec.data.id;
  const apart = differing([draft, theirs]).map(dotted);
  const sameNet = sameData && !apart.some((path) => /^layers/.test(path) && !(path in settings));
  const variesLength = "training.epochs" in settings || "training.steps" in settings;
  const { epochs, steps } = (variesLength ? theirs : draft).training;
  const { steps_per_second } = draft.training;
  const training = { ...theirs.training, epochs, steps, steps_per_second };
  load(sameNet ? { ...theirs, training } : theirs);
  location.hash = "#/";
}

function NextSteps({ sweep, measure }: { sweep: Sweep; measure: Measure }) {
  const best = bestArm(sweep, measure);
  if (!best || sweep.status === "running") return null;
  const done = Math.max(...sweep.arms.map(({ finished }) => finished));
  const seeds = Math.min(
    Math.max(2 * done, ENOUGH_SEEDS),
    MAX_SEEDS,
    Math.floor(MAX_RUNS / sweep.arms.length),
  );
  const repeat = () =>
    answer(api.POST("/api/sweeps/{id}/repeat", { ...ofRun(sweep.id), body: { seeds } })).then(
      showSweep,
    );
  return (
    <Group gap="xs" flex="none">
      {isUnsettled(sweep, measure) && !sweep.folds && seeds > done && (
        <ActionButton size="xs" variant="default" action={repeat} failure="The sweep can't start">
          Try {seeds} seeds
        </ActionButton>
      )}
      <ActionButton size="xs" action={() => adopt(sweep, best)} failure="It can't be used">
        Use the best
      </ActionButton>
    </Group>
  );
}

function progress({ status, ended, total, arms }: Sweep): string {
  const runs = plural(total, "run");
  if (status === "finished") return `${runs}, finished`;
  if (status === "running") return `${count(ended)} of ${runs} done`;
  const done = arms.reduce((sum, { finished, diverged }) => sum + finished + diverged, 0);
  return `${count(done)} of ${runs} done, ${status}`;
}

export function SweepPage({ id }: { id: string }) {
  const { sweep, error } = useSweep(id);
  const actions = (
    <>
      {sweep?.status === "running" && (
        <Button variant="default" size="compact-sm" flex="none" onClick={() => void stop(id)}>
          Stop
        </Button>
      )}
      <Button component="a" href="#/sweeps" variant="subtle" size="compact-sm" flex="none">
        All sweeps
      </Button>
    </>
  );
  return (
    <div className={`${runClasses.page} ${classes.sweep}`}>
      <Panel
        title={sweep?.name ?? "Sweep"}
        help="sweeps"
        note={sweep && progress(sweep)}
        actions={actions}
      >
        {sweep ? (
          <SweepResults
            sweep={sweep}
            action={(measure) => <NextSteps sweep={sweep} measure={measure} />}
          />
        ) : (
          <Awaited error={error} height={340} />
        )}
      </Panel>
    </div>
  );
}
