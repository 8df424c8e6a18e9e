/** A measure against the step: raw and smoothed, validation, the previous run, and live changes. */
import type { Data, LayoutAxis, ScatterLine, Shape } from "plotly.js";
import type { Run } from "../api/types";
import { useChecked } from "../draft/check";
import { useSession } from "../session/store";
import { classColour, css, INK, type Rgb } from "../theme/colours";
import { count, lowered, words } from "../ui/format";
import type { Figure, Frame } from "./Chart";
import { type Curves, line, type Line, type Range, visible } from "./curves";
import { wording } from "./measures";
import { earlierStep, type Measure, useChartOptions, useHistory } from "./store";

const FEWEST_STEPS = 10;
const MOST_MARKS = 12;
const BLOW_UP = 1000; // times the first cost
const HEADROOM = 4; // for the previous run, in times this run's highest cost

/** Wide enough for the previous run too, as far as this one will go. */
export function wholeRange(): Range {
  const { curves, previous } = useHistory.getState();
  const { run } = useSession.getState();
  const planned = (run?.status === "diverged" ? run.step : run?.total_steps) ?? Infinity;
  const compared = Math.min(previous?.step.at(-1) ?? 0, planned);
  return [0, Math.max(curves.step.at(-1) ?? 0, compared, Math.min(FEWEST_STEPS, planned), 1)];
}

/** Until the user chooses, a cost that blows up gets a log scale, on which its start still shows. */
export function isLog(measure: Measure): boolean {
  const { cost } = useHistory.getState().curves;
  const limit = BLOW_UP * (cost[0] ?? Infinity);
  const blownUp = measure === "cost" && cost.some((value) => value !== null && value > limit);
  return useChartOptions.getState().log[measure] ?? blownUp;
}

export const isKnown = (value: number | null) => value !== null;

export const smoothed = (measure: Measure) =>
  measure === "learning_rate" ? measure : (`smooth_${measure}` as const);

const validation = ({ validation }: Curves, measure: Measure): Line =>
  measure === "learning_rate" ? { x: [], y: [] } : { x: validation.step, y: validation[measure] };

const OWN_COLOURS = [0, 2, 5, 3].map(classColour);

export interface OwnCurve {
  name: string;
  title: string;
  colour: Rgb;
  /** Whether it is measured only at validations. */
  held: boolean;
}

/** A task's own series: those of each step go with the cost, and the others with its measure. */
export function ownCurves(measure: Measure): OwnCurve[] {
  const { own, validation } = useHistory.getState().curves;
  const titles = useChecked.getState().task?.titles ?? {};
  const held = Object.keys(validation.series ?? {}).filter((name) => !(name in own));
  const names = { cost: Object.keys(own), accuracy: held, learning_rate: [] }[measure];
  return names.map((name, i) => ({
    name,
    title: titles[name] ?? words(name),
    colour: OWN_COLOURS[i % OWN_COLOURS.length] ?? classColour(0),
    held: measure !== "cost",
  }));
}

export const ownLine = (
  { name, held }: OwnCurve,
  curves: Curves,
  detail: Curves | null = null,
): Line =>
  held
    ? { x: curves.validation.step, y: curves.validation.series?.[name] ?? [] }
    : line(curves, { own: name }, detail);

/** A diamond on the curve for each live change. Only the last is labelled; hovering names any. */
function marks(
  run: Run | null,
  names: string[],
  on: Line,
  [from, to]: Range,
  colour: string,
): Data {
  const changes = (run?.changes ?? [])
    .map(({ step }, i) => ({ step, label: names[i] ?? "" }))
    .filter(({ step }) => step > 0 && step >= from && step <= to)
    .slice(-MOST_MARKS);
  const labels = changes.map(({ label }) => label);
  const late = (changes.at(-1)?.step ?? 0) > (from + to) / 2;
  const y = changes.map(({ step }) => on.y[on.x.findLastIndex((x) => x <= step)] ?? null);
  const high = (y.at(-1) ?? 0) > Math.max(...on.y.map(Number)) / 2;
  return {
    name: "change",
    x: changes.map(({ step }) => step),
    y,
    mode: "text+markers",
    marker: { symbol: "diamond", size: 9, color: colour },
    text: labels.map((label, i) => (i === labels.length - 1 ? label : "")),
    textposition: `${high ? "bottom" : "top"} ${late ? "left" : "right"}`,
    textfont: { color: colour },
    cliponaxis: false,
    hovertext: labels,
    hovertemplate: "%{hovertext}<extra></extra>",
  };
}

/** Marks the earlier step that is on show. */
function cursor(step: number, text: string, color: string): Partial<Shape> {
  const line = { color, width: 1.5, dash: "dash" } as const;
  const label = { text, textposition: "middle", font: { color, size: 11 } } as const;
  return { type: "line", x0: step, x1: step, yref: "paper", y0: 0, y1: 1, line, label };
}

/** A previous run that blew up leaves by the top, or it would flatten the run that repairs it. */
function ceiling(): Partial<LayoutAxis> {
  const { curves, previous } = useHistory.getState();
  const costs = [...curves.cost, ...curves.penalty, ...curves.validation.cost];
  const highest = previous && costs.reduce((most: number, cost) => Math.max(most, cost ?? 0), 0);
  return highest ? { autorangeoptions: { clipmax: HEADROOM * highest } } : {};
}

function valueAxis(measure: Measure, log: boolean, blank: boolean): Partial<LayoutAxis> {
  if (blank) return { range: [0, 1], showticklabels: measure === "accuracy" };
  if (log) return { type: "log", tickformat: ".4~g" };
  if (measure === "cost") return { type: "linear", rangemode: "tozero", ...ceiling() };
  const endless = useChecked.getState().task?.metric.lower_is_better; // an error has no ceiling
  if (measure !== "accuracy" || endless) return { type: "linear", rangemode: "tozero" };
  return { type: "linear", autorangeoptions: { clipmin: -1, clipmax: 1.05, include: 1 } }; // R² has no floor
}

export function curveFigure(
  measure: Measure,
  { width, scheme }: Frame,
  changeLabels: string[],
): Figure {
  const { curves, previous, zoom, detail } = useHistory.getState();
  const { smoothing } = useChartOptions.getState();
  const { run, viewedStep } = useSession.getState();
  const earlier = earlierStep(useSession.getState());
  const { title, format, ticks, hover } = wording(measure);
  const ink = INK[scheme];
  const range = zoom ?? wholeRange();

  function trace(name: string, whole: Line, look: Partial<ScatterLine>) {
    const { x, y } = visible(whole, range, width);
    return {
      name,
      x,
      y,
      mode: x.length === 1 ? "markers" : "lines",
      line: { width: 2, ...look },
      marker: { size: 5, color: look.color },
      hovertemplate: `%{y:${hover}}`,
    } satisfies Data;
  }

  const training = trace("training", line(curves, smoothed(measure), detail), {
    color: css(ink.training),
  });
  const data: Data[] = [];
  if (previous) {
    const faint = { color: css(ink.text, 0.35), width: 1.5 };
    data.push(trace("previous run", line(previous, smoothed(measure)), faint));
    data.push(trace("its validation", validation(previous, measure), { ...faint, dash: "dot" }));
  }
  if (smoothing && measure !== "learning_rate") {
    const faint = { color: css(ink.training, 0.2), width: 1 };
    data.push(trace("each step", line(curves, measure, detail), faint));
  }
  if (measure === "cost" && curves.penalty.some(Boolean)) {
    const dotted = { color: css(ink.training), width: 1.5, dash: "dot" } as const;
    data.push(trace("penalty", line(curves, "penalty", detail), dotted));
  }
  const own = ownCurves(measure);
  for (const one of own) {
    const look = { color: css(one.colour), width: 1.5, dash: one.held ? "dash" : "solid" } as const;
    data.push(trace(lowered(one.title), ownLine(one, curves, detail), look));
  }
  const held = validation(curves, measure);
  data.push(training, trace("validation", held, { color: css(ink.validation) }));
  data.push(
    marks(
      run,
      changeLabels,
      training.y.some(isKnown) ? training : held,
      range,
      scheme === "dark" ? "#fff" : "#1d1e2b",
    ),
  );

  const last = curves.step.at(-1);
  const blank = !last && !previous;
  const ofBatches = curves[measure].some(isKnown); // one batch has no distance to held-out data
  const checked = ofBatches && held.y.length ? `, and ${format(held.y.at(-1))} on validation` : "";
  const ends = ofBatches
    ? [curves[measure][0], curves[smoothed(measure)].at(-1)]
    : [held.y[0], held.y.at(-1)];
  const [start, now] = ends.map(format);
  const others = own
    .map((one) => ` ${one.title}: ${format(ownLine(one, curves).y.at(-1))}.`)
    .join("");
  const kept = run?.kept_step == null ? "" : ` The net of step ${count(run.kept_step)} was kept.`;
  return {
    data,
    layout: {
      hovermode: "x unified",
      shapes:
        earlier === null ? [] : [cursor(earlier, viewedStep === null ? "kept" : "", css(ink.text))],
      xaxis: {
        title: { text: "Step" },
        range: [...range],
        showgrid: false,
        hoverformat: ",d",
        spikecolor: css(ink.text, 0.5),
        spikethickness: 1,
      },
      yaxis: {
        title: {
          text: (measure === "accuracy" && useChecked.getState().task?.metric.short) || title,
        },
        nticks: 6,
        tickformat: ticks,
        ...valueAxis(measure, isLog(measure), blank),
      },
    },
    summary: last
      ? `${title} went from ${start} to ${now} by step ${count(last)}${checked}.${others}${kept}`
      : `${title}: no steps yet.`,
    empty: blank && measure === "cost" ? "Press Play and watch it fall" : "",
    eager: !last && measure === "cost",
  };
}
