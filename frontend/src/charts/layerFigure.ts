/** Measures across the layers, from the input on the left to the output on the right. */
import type { Data, LayoutAxis } from "plotly.js";
import type { Histogram, Wire } from "../api/types";
import { classColour, css, INK } from "../theme/colours";
import { figure, percent } from "../ui/format";
import type { Figure, Frame } from "./Chart";
import { layerOf } from "./histogramFigure";

type Moment = Wire["Histograms"] | null | undefined;

export interface Gauge {
  title: string;
  kind: Histogram["kind"];
  measure: string;
}

export const SHARES: Gauge[] = [
  { title: "dead", kind: "activations", measure: "dead" },
  { title: "saturated", kind: "activations", measure: "saturated" },
  { title: "near zero", kind: "weights", measure: "near_zero" },
];

export const shareColour = (index: number) => css(classColour(2 - index));

const FEWEST_DECADES = 4; // so that a healthy net looks level
const MARGIN = { l: 46, r: 8 };

function readings(moment: Moment, { kind, measure }: Gauge) {
  const tensors = (moment?.tensors ?? []).filter((t) => t.kind === kind && measure in t.measures);
  return { x: tensors.map(layerOf), y: tensors.map((t) => t.measures[measure] ?? null) };
}

const spoken = ({ x, y }: ReturnType<typeof readings>, format: typeof figure) =>
  x.map((layer, i) => `layer ${layer}: ${format(y[i])}`).join(", ");

export const inOrder = (layers: string[]) =>
  [...new Set(layers)].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

function layerAxis(layers: string[]): Partial<LayoutAxis> {
  const categoryarray = inOrder(layers);
  return {
    title: { text: "Layer" },
    type: "category",
    categoryarray,
    fixedrange: true,
    automargin: true,
  };
}

/** Bars on a log scale, with a dash for where each one started. */
export function sizeFigure(gauge: Gauge, now: Moment, start: Moment, { scheme }: Frame): Figure {
  const [bars, dashes] = [readings(now, gauge), readings(start, gauge)];
  const powers = [...bars.y, ...dashes.y].flatMap((y) => (y ? [Math.log10(y)] : []));
  const top = powers.length ? Math.ceil(Math.max(...powers)) : 0;
  const bottom = Math.min(top - FEWEST_DECADES, Math.floor(Math.min(...powers) - 0.3));
  const hovertemplate = "Layer %{x}, %{fullData.name}: %{y:.3~g}<extra></extra>";
  const ink = INK[scheme];
  const dash = { symbol: "line-ew", size: 12, line: { width: 2, color: css(ink.validation) } };
  const data = [
    { ...bars, name: "now", type: "bar", marker: { color: css(ink.training) }, hovertemplate },
    { ...dashes, name: "at the start", mode: "markers", marker: dash, hovertemplate },
  ] as Data[];
  return {
    data,
    layout: {
      margin: MARGIN,
      bargap: Math.max(0.2, 1 - bars.x.length / 5), // a lone bar mustn't fill the chart
      xaxis: layerAxis(bars.x),
      yaxis: {
        type: "log",
        range: [bottom, top],
        dtick: Math.ceil((top - bottom) / 5),
        exponentformat: "power",
        minexponent: 1,
      },
    },
    summary: `${gauge.title}. ${spoken(bars, figure)}`,
    empty: now && !bars.y.some(Boolean) ? "Zero in every layer" : "",
  };
}

export function shareFigure(now: Moment): Figure {
  const series = SHARES.map((gauge) => ({ ...readings(now, gauge), name: gauge.title }));
  const data = series.map((one, i) => ({
    ...one,
    type: "bar",
    marker: { color: shareColour(i) },
    hovertemplate: "Layer %{x}: %{y:.1%} %{fullData.name}<extra></extra>",
  })) as Data[];
  return {
    data,
    layout: {
      margin: MARGIN,
      xaxis: layerAxis(series.flatMap(({ x }) => x)),
      yaxis: { range: [0, 1.02], tickformat: ".0%", dtick: 0.25 },
    },
    summary: series.map((one) => `Share ${one.name}. ${spoken(one, percent)}`).join(". "),
    empty: now && !series.some(({ y }) => y.some(Boolean)) ? "None in any layer" : "",
  };
}
