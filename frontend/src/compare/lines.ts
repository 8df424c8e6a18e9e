/** Curves of several runs or arms on one pair of axes. */
import type { Data } from "plotly.js";
import type { Wire } from "../api/types";
import type { Figure } from "../charts/Chart";
import { COST, type Metric, metricWording } from "../charts/measures";
import { classColour, css, mix, NEGATIVE, POSITIVE, type Rgb } from "../theme/colours";
import { lowered } from "../ui/format";
import { ceiling } from "./costAxis";

export type Measure = Wire["MeanCurves"]["measure"];
export type Axis = "step" | "epoch" | "time";
type Values = (number | null)[];

export interface Line {
  label: string;
  colour: Rgb;
  metric: Metric;
  x: Record<Axis, number[]>;
  value: Values;
  /** The edges of a band around it. */
  spread?: [low: Values, high: Values];
}

export const MEASURES: Measure[] = [
  "validation_cost",
  "validation_accuracy",
  "training_cost",
  "training_accuracy",
];
const AXIS_TITLES = { step: "Step", epoch: "Epoch", time: "Seconds of training" };
const DISTINCT_COLOURS = 10;
const MOST_BANDS = 6;
const MIDWAY: Rgb = [160, 80, 200];

export const isCost = (measure: Measure) => measure.endsWith("cost");

export const lessIsBetter = (measure: Measure, metric: Metric) =>
  isCost(measure) || metric.lower_is_better;

export function measureWording(measure: Measure, metric: Metric) {
  const own = isCost(measure) ? COST : metricWording(metric);
  const split = measure.startsWith("training") ? "Training" : "Validation";
  return { ...own, title: `${split} ${lowered(own.title)}` };
}

/** Of runs that may differ in kind: "Validation accuracy or R²", in plain numbers. */
export function sharedWording(measure: Measure, lines: Pick<Line, "metric">[]) {
  const kinds = lines.map(({ metric }) => measureWording(measure, metric));
  const [first = "", ...others] = [...new Set(kinds.map(({ title }) => title))].sort().reverse();
  const title = [first, ...others.map((other) => other.replace(/^\S+ /, ""))].join(" or ");
  return { title, ticks: others.length ? "~g" : kinds[0]?.ticks };
}

/** An arm's final training score is that of its last batches, not of the finished net. */
export function scoreWording(measure: Measure, metric: Metric) {
  const own = measureWording(measure, metric);
  return { ...own, title: own.title.replace("Training", "Batch") };
}

const ramp = (share: number): Rgb =>
  share < 0.5 ? mix(NEGATIVE, MIDWAY, 2 * share) : mix(MIDWAY, POSITIVE, 2 * share - 1);

/** Too many to tell apart are shaded in order. */
export const lineColour = (index: number, total: number): Rgb =>
  total <= DISTINCT_COLOURS ? classColour(index) : ramp(index / (total - 1));

/** Plotly reads tags in any text that it is given. */
export const plain = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export interface View {
  measure: Measure;
  axis: Axis;
  log: boolean;
  /** The line that the pointer or keyboard is on. */
  focus: number | null;
  zoom: readonly [number, number] | null;
}

export function linesFigure(lines: Line[], view: View): Figure {
  const { measure, axis, focus, zoom } = view;
  const { title, ticks } = sharedWording(measure, lines);
  const log = view.log && isCost(measure);
  const bands: Data[] = [];
  const curves = lines.map((line, i): Data => {
    const x = line.x[axis];
    const own = measureWording(measure, line.metric);
    const color = css(line.colour, focus === null || focus === i ? 1 : 0.18);
    if (line.spread && (focus === null ? lines.length <= MOST_BANDS : focus === i)) {
      const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" } as const;
      const [low, high] = line.spread;
      const fillcolor = css(line.colour, 0.14);
      bands.push({ ...edge, y: low }, { ...edge, y: high, fill: "tonexty", fillcolor });
    }
    return {
      name: plain(line.label),
      x,
      y: line.value,
      mode: x.length === 1 ? "markers" : "lines",
      line: { color, width: focus === i ? 2.5 : lines.length > 20 ? 1.2 : 2 },
      marker: { color },
      hovertemplate: `%{fullData.name}<br>${own.title} %{y:${own.hover}} at %{x:,.4~r}<extra></extra>`,
    };
  });
  const drawn = lines.filter(({ value }) => value.length);
  const ends = drawn
    .slice(0, DISTINCT_COLOURS)
    .map((l) => `${l.label} ${measureWording(measure, l.metric).format(l.value.at(-1))}`);
  return {
    data: [...bands, ...curves],
    layout: {
      hovermode: "closest",
      xaxis: {
        title: { text: AXIS_TITLES[axis] },
        showgrid: false,
        ...(zoom ? { range: [...zoom] } : { autorange: true, rangemode: "tozero" }),
      },
      yaxis: {
        title: { text: title },
        type: log ? "log" : "linear",
        tickformat: log ? ".4~g" : ticks,
        nticks: log ? 4 : 6, // given more, Plotly labels every digit of a decade, and they overlap
        rangemode: isCost(measure) ? "tozero" : "normal",
        autorangeoptions: isCost(measure) ? { clipmax: ceiling(lines, log) } : { clipmin: -1 },
      },
    },
    summary: `${title} by ${axis}, at the end: ${ends.join("; ") || "nothing yet"}.`,
    empty: drawn.length ? "" : "Nothing measured yet",
  };
}
