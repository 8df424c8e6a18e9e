import { Checkbox, NativeSelect, SegmentedControl } from "@mantine/core";
import { useState } from "react";
import { Chart } from "../charts/Chart";
import { css, type Rgb } from "../theme/colours";
import classes from "./compare.module.css";
import { spanDecades } from "./costAxis";
import {
  type Axis,
  isCost,
  type Line,
  linesFigure,
  type Measure,
  MEASURES,
  sharedWording,
  type View,
} from "./lines";

interface Props {
  lines: Line[];
  measure: Measure;
  onMeasure: (measure: Measure) => void;
  focus: number | null;
  firstAxis?: Axis;
}

const AXES = [
  { value: "step", label: "Step" },
  { value: "epoch", label: "Epoch" },
  { value: "time", label: "Time" },
];

export function Overlay({ lines, measure, onMeasure, focus, firstAxis = "step" }: Props) {
  const [axis, setAxis] = useState(firstAxis);
  const [chosenLog, setLog] = useState<boolean>();
  const log = chosenLog ?? spanDecades(lines);
  const [zoom, setZoom] = useState<View["zoom"]>(null);
  return (
    <div className={classes.overlay}>
      <div className={classes.options}>
        <NativeSelect
          size="xs"
          aria-label="Measure"
          data={MEASURES.map((value) => ({ value, label: sharedWording(value, lines).title }))}
          value={measure}
          onChange={({ target }) => onMeasure(target.value as Measure)}
        />
        <SegmentedControl
          size="xs"
          aria-label="Horizontal axis"
          data={AXES}
          value={axis}
          onChange={(value) => (setAxis(value as Axis), setZoom(null))}
        />
        {isCost(measure) && (
          <Checkbox size="xs" label="Log scale" checked={log} onChange={() => setLog(!log)} />
        )}
      </div>
      <Chart
        onZoom={setZoom}
        figure={() => linesFigure(lines, { measure, axis, log, focus, zoom })}
      />
    </div>
  );
}

export const Swatch = ({ colour }: { colour: Rgb }) => (
  <span className={classes.swatch} style={{ background: css(colour) }} />
);

/** Props that make a table's row or cell single out its line. */
export const focusing = (index: number, onFocus: (index: number | null) => void) => ({
  onPointerEnter: () => onFocus(index),
  onPointerLeave: () => onFocus(null),
  onFocus: () => onFocus(index),
  onBlur: () => onFocus(null),
});
