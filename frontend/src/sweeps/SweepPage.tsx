import { Button } from "@mantine/core";
import { answer, api, hasStatus, ofRun } from "../api/client";
import type { Measure } from "../compare/lines";
import { differing } from "../compare/settings";
import { currentSpec, load } from "../draft/store";
import runClasses from "../runs/runs.module.css";
import { dotted, setAt } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { Awaited } from "../ui/Awaited";
import { count, plural } from "../ui/format";
import { Panel } from "../ui/Panel";
import { report } from "../ui/report";
import { SweepResults } from "./SweepResults";
import classes from "./sweeps.module.css";
import { type Arm, bestArm, type Sweep, useSweep } from "./useSweep";

const stop = (id: string) =>
  answer(api.POST("/api/sweeps/{id}/stop", ofRun(id))).catch(
    (error) => hasStatus(error, 409) || report("The sweep can't be stopped", error),
  );

/** The arm's settings become the draft. If that is the same net, it keeps its length and pace. */
async function adopt({ runs: [first = ""], settings }: Arm): Promise<void> {
  const { spec } = await answer(api.GET("/api/runs/{id}", ofRun(first)));
  const draft = currentSpec();
  const theirs = wholeSpec({ ...spec, name: "" });
  const sameData = draft.data.id === spec.data.id;
  const apart = differing([draft, theirs]).map(dotted);
  const sameNet = sameData && !apart.some((path) => /^layers/.test(path) && !(path in settings));
  const epochs = sameNet && !("training.epochs" in settings) ? draft : theirs;
  const paced = setAt(theirs, ["training", "steps_per_second"], draft.training.steps_per_second);
  load(sameNet ? setAt(paced, ["training", "epochs"], epochs.training.epochs) : theirs);
  location.hash = "#/";
}

function Adopt({ sweep, measure }: { sweep: Sweep; measure: Measure }) {
  const best = bestArm(sweep, measure);
  if (!best || sweep.status === "running") return null;
  return (
    <Button
      size="xs"
      flex="none"
      onClick={() => void adopt(best).catch((error) => report("It can't be used", error))}
    >
      Use the best
    </Button>
  );
}

export function SweepPage({ id }: { id: string }) {
  const { sweep, error } = useSweep(id);
  const note =
    sweep &&
    (sweep.status === "running"
      ? `${count(sweep.ended)} of ${plural(sweep.total, "run")} done`
      : `${plural(sweep.total, "run")}, ${sweep.status}`);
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
      <Panel title={sweep?.name ?? "Sweep"} note={note} actions={actions}>
        {sweep ? (
          <SweepResults
            sweep={sweep}
            action={(measure) => <Adopt sweep={sweep} measure={measure} />}
          />
        ) : (
          <Awaited error={error} height={340} />
        )}
      </Panel>
    </div>
  );
}
