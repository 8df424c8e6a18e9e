/** Each arm's run on the first seed, side by side. The playground is left as it is. */
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { answer, api, ofRun } from "../api/client";
import type { Histogram, Run, Wire } from "../api/types";
import { Chart } from "../charts/Chart";
import { histogramsAt } from "../charts/fetching";
import { histogramFigure } from "../charts/histogramFigure";
import { Awaited } from "../ui/Awaited";
import { count, plural } from "../ui/format";
import { Panel } from "../ui/Panel";
import { CloseUps, ResultPanel } from "../views/Result";
import { type OtherRun, OtherRunContext } from "../views/subject";
import classes from "./arms.module.css";
import { NetSketch } from "./NetSketch";

interface Props {
  view: Exclude<Wire["LessonEntry"]["view"], "curves">;
  arms: Wire["ArmResult"][];
}

async function load({ label, runs: [id = ""] }: Wire["ArmResult"]) {
  const run = await answer(api.GET("/api/runs/{id}", ofRun(id)));
  return { label, run, blueprint: await answer(api.POST("/api/check", { body: run.spec })) };
}

export function ArmViews({ view, arms }: Props) {
  const { data: exhibits, error } = useQuery({
    queryKey: ["arms", arms.map(({ runs }) => runs[0])],
    queryFn: () => Promise.all(arms.map(load)),
  });
  const [tab, setTab] = useState("");
  const [touched, setTouched] = useState<OtherRun | null>(null);
  if (!exhibits) return <Awaited error={error?.message} height={380} />;

  function panel(exhibit: OtherRun, label: string) {
    if (view === "result") return <ResultPanel title={label} wish={tab} onWish={setTab} />;
    if (view !== "network") return <Histograms title={label} run={exhibit.run} kind={view} />;
    return (
      <Panel title={label} note={plural(exhibit.blueprint.parameters, "parameter")}>
        <NetSketch {...exhibit} />
      </Panel>
    );
  }
  return (
    <div className={classes.arms} data-view={view} data-pairs={exhibits.length === 4 || undefined}>
      {exhibits.map((exhibit) => (
        <div key={exhibit.label} onClickCapture={() => setTouched(exhibit)}>
          <OtherRunContext value={exhibit}>{panel(exhibit, exhibit.label)}</OtherRunContext>
        </div>
      ))}
      {touched && (
        <OtherRunContext value={touched}>
          <CloseUps />
        </OtherRunContext>
      )}
    </div>
  );
}

function Histograms({ title, run, kind }: { title: string; run: Run; kind: Histogram["kind"] }) {
  const { data: last, error } = useQuery({
    queryKey: ["last histograms", run.id],
    queryFn: () => histogramsAt(run.id, run.step),
  });
  return (
    <Panel title={title} note={`at step ${count(run.step)}`}>
      {last ? (
        <Chart figure={(frame) => histogramFigure(last.tensors, kind, frame)} />
      ) : (
        <Awaited error={error?.message} height={300} />
      )}
    </Panel>
  );
}
