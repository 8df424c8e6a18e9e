import { Progress, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { type Line, lineColour, type Measure } from "../compare/lines";
import { Overlay } from "../compare/Overlay";
import { css } from "../theme/colours";
import { LineKey } from "../views/Plot";
import { ArmTable } from "./ArmTable";
import { SettingsMap } from "./SettingsMap";
import classes from "./sweeps.module.css";
import { type Sweep, unitOf, useMeanCurves } from "./useSweep";
import { conclusion, edgeHint, sample } from "./verdict";

interface Props {
  sweep: Sweep;
  /** What is shown at first. Left out, the measure that suits the arms. */
  firstMeasure?: Measure;
  /** Beside the conclusion. */
  action?: (measure: Measure) => ReactNode;
  /** With no table and no statistics, for a beginner. */
  curvesOnly?: boolean;
}

/** A sweep's mean curves and table, live. Each arm's name opens it in the playground. */
export function SweepResults({ sweep, firstMeasure, action, curvesOnly }: Props) {
  const [measure, setMeasure] = useState(firstMeasure ?? sweep.measure);
  const [focus, setFocus] = useState<number | null>(null);
  const curves = useMeanCurves(sweep, measure);
  const lines = sweep.arms.map((arm, i): Line => {
    const { step = [], mean = [], low = [], high = [] } = curves?.[i] ?? {};
    return {
      label: arm.label,
      colour: lineColour(i, sweep.arms.length),
      metric: sweep.metric,
      x: {
        step,
        epoch: step.map((at) => at / arm.steps_per_epoch),
        time: step.map((at) => at * arm.seconds_per_step),
      },
      value: mean,
      spread: [low, high],
    };
  });
  // Steps of different sizes aren't a fair yardstick.
  const alike = new Set(sweep.arms.map((arm) => arm.steps_per_epoch)).size === 1;
  const progress = (
    <Progress
      size={3}
      mx={14}
      mb={8}
      value={100 * sweep.progress}
      aria-label="Progress of the sweep"
      style={{ visibility: sweep.status === "running" ? "visible" : "hidden" }}
    />
  );
  const overlay = (
    <Overlay
      {...{ lines, measure, focus }}
      onMeasure={setMeasure}
      firstAxis={alike ? "step" : "epoch"}
    />
  );
  if (curvesOnly)
    return (
      <div className={classes.results}>
        {progress}
        <div className={classes.figures}>{overlay}</div>
        <Text component="div" size="xs" px={14} py="xs">
          <LineKey
            lines={lines.map(({ label, colour }) => ({
              name: label,
              colour: css(colour),
              points: [],
            }))}
          />
          {sweep.message}
        </Text>
      </div>
    );
  return (
    <div className={classes.results}>
      <div className={classes.conclusion}>
        <Text size="sm" role="status" aria-busy={sweep.status === "running"}>
          {sweep.message ?? conclusion(sweep, measure)} {edgeHint(sweep, measure)}
        </Text>
        {action?.(measure)}
      </div>
      {progress}
      <div className={classes.figures}>
        {overlay}
        {!sweep.lesson && <SettingsMap {...{ sweep, measure, focus }} onFocus={setFocus} />}
      </div>
      <ArmTable sweep={sweep} measure={measure} onFocus={setFocus} />
      <Text size="xs" c="dimmed" px={14} py="xs">
        {sample(sweep)} All arms share their {unitOf(sweep)}s. A band runs from the lowest{" "}
        {unitOf(sweep)} to the highest, and ± is the standard deviation. “Within noise” means that a
        paired t-test can’t tell the arm from the best, not that they are equal.
        {measure.startsWith("training") &&
          " Batch scores are means over the last twentieth of the steps, so they differ from a finished net’s training scores."}
      </Text>
    </div>
  );
}
