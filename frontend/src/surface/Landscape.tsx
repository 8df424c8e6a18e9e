import { Button } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { api, ofRun, ofRunAt } from "../api/client";
import { useApi } from "../api/queries";
import type { Run, Wire } from "../api/types";
import { load } from "../draft/store";
import { play } from "../session/controls";
import { useSession } from "../session/store";
import { wholeSpec } from "../settings/schema";
import { Awaited } from "../ui/Awaited";
import { count, percent, plural } from "../ui/format";
import { Contours } from "./Contours";
import { RaceForm } from "./RaceForm";
import classes from "./surface.module.css";

// Inputs from 0 to 1 tilt and stretch the bowl. Standardized ones would make it round.
const LINE = {
  data: { id: "plane", features: ["x"], normalize: "minmax" },
  output: { init: "constant", init_scale: 5 }, // far up the side
  optimizer: { type: "sgd", learning_rate: 0.7 },
  training: { batch_size: 400, epochs: 60 },
};

function fitALine(): void {
  load(wholeSpec(LINE));
  play();
}

export function Landscape() {
  const run = useSession((session) => session.run);
  if (!run || run.status === "queued") return <Awaited height={540} />;
  return <OfRun key={run.id} run={run} />;
}

function OfRun({ run }: { run: Run }) {
  const viewedStep = useSession((session) => session.viewedStep);
  const [glimpsed, setGlimpsed] = useState(run.step); // a live run would outrun its surface
  const [race, setRace] = useState<{ body: Wire["Race"]; number: number } | null>(null);
  const step = viewedStep ?? run.kept_step ?? (run.status === "running" ? glimpsed : run.step);
  const {
    data: body,
    error,
    isFetching: stale,
  } = useApi(
    ["surface", run.id, race ?? step],
    () =>
      race
        ? api.POST("/api/runs/{id}/surface/race", { ...ofRun(run.id), body: race.body })
        : api.GET("/api/runs/{id}/surface", ofRunAt(run.id, step)),
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  if (!body && !race) return <Awaited error={error?.message} height={540} />;
  const start = (body: Wire["Race"]) => setRace({ body, number: (race?.number ?? 0) + 1 });
  return (
    <div className={classes.landscape} aria-busy={stale}>
      {body ? <Contours surface={body} /> : <Awaited error={error?.message} height={300} />}
      <div className={classes.side}>
        {body && <Caption surface={body} />}
        {!race && viewedStep === null && step < (run.kept_step ?? run.step) && (
          <Button variant="default" size="xs" loading={stale} onClick={() => setGlimpsed(run.step)}>
            Catch up with the run
          </Button>
        )}
        {race || body?.exact ? (
          <RaceForm onRace={start} />
        ) : (
          <>
            <p>With only two parameters there is nothing to leave out, and optimizers can race.</p>
            <Button variant="light" size="xs" onClick={fitALine}>
              Try a model with two parameters
            </Button>
          </>
        )}
      </div>
    </div>
  );
}

function Caption({ surface: { exact, share, examples, trails } }: { surface: Wire["Surface"] }) {
  const data = plural(examples, "training example");
  if (exact) return <p>The exact cost for every weight and bias, over all {data}.</p>;
  const last = trails[0]?.step.at(-1) ?? 0;
  if (!last) {
    const why = trails[0]?.escaped ? "The run left this plane at once." : "Train to see a path.";
    return (
      <p>
        The cost of {data} along two random directions. {why}
      </p>
    );
  }
  return (
    <p>
      A flat slice through the weights at step {count(last)}, along the two directions in which they
      moved most. It holds {percent(share)} of the path’s spread, so what you see is a shadow, and
      its true cost may differ from the colour under it. The cost is that of {data}.
    </p>
  );
}
