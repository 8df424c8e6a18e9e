import { IconArrowsExchange, IconZoomReset } from "@tabler/icons-react";
import type { CSSProperties } from "react";
import { useChecked } from "../draft/check";
import { useSession } from "../session/store";
import { useChangeLabels } from "../settings/wording";
import { useSimpleView } from "../shell/simpleView";
import { SurfaceButton } from "../surface/SurfaceButton";
import { css } from "../theme/colours";
import { lowered } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Panel } from "../ui/Panel";
import { Chart } from "./Chart";
import classes from "./charts.module.css";
import { curveFigure, isKnown, ownCurves, ownLine, smoothed } from "./curveFigure";
import { CurveOptions } from "./CurveOptions";
import type { Line, Values } from "./curves";
import { zoomTo } from "./fetching";
import { wording } from "./measures";
import { earlierStep, type Measure, useChartOptions, useHistory } from "./store";

const LONGEST_BESIDE_LEGEND = 14; // characters of a title
const SHOWN = ["curves", "version", "previous", "zoom", "detail"] as const;

function watch(changed: () => void) {
  const stops = [
    useHistory.subscribe(
      (now, before) => SHOWN.some((key) => now[key] !== before[key]) && changed(),
    ),
    useChartOptions.subscribe(changed),
    useChecked.subscribe((now, before) => now.task?.name !== before.task?.name && changed()),
    useSession.subscribe(
      (now, before) =>
        (now.run?.changes !== before.run?.changes ||
          now.run?.status !== before.run?.status ||
          earlierStep(now) !== earlierStep(before)) &&
        changed(),
    ),
  ];
  return () => stops.forEach((stop) => stop());
}

export function CurvePanel({ measure }: { measure: Measure }) {
  const title = useChecked(({ task }) => wording(measure, task).title);
  const zoomed = useHistory(({ zoom }) => !!zoom);
  const simple = useSimpleView();
  const labels = useChangeLabels();
  const [legend, crowded] = [<Legend measure={measure} />, title.length > LONGEST_BESIDE_LEGEND];
  const actions = (
    <>
      {zoomed && (
        <IconButton
          label="Reset zoom"
          icon={IconZoomReset}
          variant="light"
          color="iris"
          onClick={() => void zoomTo(null)}
        />
      )}
      {measure !== "cost" && <Swap to={measure === "accuracy" ? "learning_rate" : "accuracy"} />}
      {measure === "cost" && !simple && <SurfaceButton />}
      {!simple && <CurveOptions measure={measure} title={title} />}
    </>
  );
  return (
    <Panel title={title} help="curves" note={!crowded && legend} actions={actions}>
      <div className={classes.below}>
        {crowded && legend}
        <OwnLegend measure={measure} />
      </div>
      <Chart
        watch={watch}
        figure={(frame) => curveFigure(measure, frame, labels)}
        onZoom={(range) => void zoomTo(range)}
      />
    </Panel>
  );
}

/** Accuracy and the learning rate share the second chart. */
export function SecondCurvePanel() {
  return <CurvePanel measure={useChartOptions(({ second }) => second)} />;
}

function Swap({ to }: { to: Exclude<Measure, "cost"> }) {
  const title = useChecked(({ task }) => wording(to, task).title);
  return (
    <IconButton
      label={`Chart the ${lowered(title)}`}
      icon={IconArrowsExchange}
      onClick={() => useChartOptions.setState({ second: to })}
    />
  );
}

const valueAt = ({ x, y }: Line, step: number | null) =>
  y[x.findLastIndex((at) => at <= (step ?? Infinity))];

/** A task's own curves get a line of their own, as the panel's head is full. */
function OwnLegend({ measure }: { measure: Measure }) {
  const run = useSession((session) => session.run);
  const earlier = useSession(earlierStep);
  const curves = useHistory((history) => history.curves);
  const task = useChecked((checked) => checked.task);
  const own = run?.step ? ownCurves(measure) : [];
  if (!own.length) return null;
  const { format } = wording(measure, task);
  const ofCost = measure === "cost" && task?.titles.cost;
  return (
    <div className={classes.legend}>
      {ofCost && <span data-ink="training">{lowered(ofCost)}</span>}
      {own.map((one) => (
        <span key={one.name} style={{ "--ink": css(one.colour) } as CSSProperties}>
          {lowered(one.title)}{" "}
          <b className={classes.value}>{format(valueAt(ownLine(one, curves), earlier))}</b>
        </span>
      ))}
    </div>
  );
}

/** Names each curve, with its value at the step on show. It keeps the status's slow pace. */
function Legend({ measure }: { measure: Measure }) {
  const run = useSession((session) => session.run);
  const earlier = useSession(earlierStep);
  const compared = useHistory(({ previous }) => !!previous);
  const { curves } = useHistory.getState();
  const { format } = wording(
    measure,
    useChecked(({ task }) => task),
  );
  const onShow = (x: number[], y: Values) => valueAt({ x, y }, earlier);
  const now = run?.step ? format(onShow(curves.step, curves[smoothed(measure)])) : "";
  if (measure === "learning_rate") return <b className={classes.value}>{now}</b>;
  const held = run?.step ? onShow(curves.validation.step, curves.validation[measure]) : undefined;
  return (
    <div className={classes.legend}>
      {(!curves.step.length || curves[measure].some(isKnown)) && (
        <span data-ink="training">
          train <b className={classes.value}>{now}</b>
        </span>
      )}
      <span data-ink="validation">
        <span className="mantine-visible-from-xs">validation</span>
        <span className="mantine-hidden-from-xs">valid.</span>{" "}
        <b className={classes.value}>{held === undefined ? "" : format(held)}</b>
      </span>
      {compared && measure === "cost" && <span>previous</span>}
    </div>
  );
}
