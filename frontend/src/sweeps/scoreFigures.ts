/** The final score against the settings, as charts. */
import type { Annotations, Data } from "plotly.js";
import type { Figure, Frame } from "../charts/Chart";
import { isCost, scoreWording, plain } from "../compare/lines";
import { css, INK } from "../theme/colours";
import { type Dimension, dimension, type MapProps, means, merits } from "./dimensions";
import { scoreOf } from "./useSweep";

const TICK_GAP = 0.14;

/** Those that have room for their labels. */
function spaced(ticks: Dimension["ticks"], gap: number) {
  let last = -Infinity;
  return ticks.filter(({ place }) => place - last >= gap && ((last = place), true));
}

/** With one setting: each seed's score against it, and a line through the means. */
export function profile(props: MapProps, [axis]: Dimension[], { scheme, width }: Frame): Figure {
  const { sweep, measure, focus } = props;
  const { title, hover, ticks: tickformat } = scoreWording(measure, sweep.metric);
  const ink = INK[scheme].training;
  const scores = means(props);
  const points = sweep.arms
    .map((arm, i) => ({ arm, i, x: axis?.ticks[axis.of[i] ?? 0]?.place ?? 0 }))
    .sort((a, b) => a.x - b.x);
  const labelled = spaced(axis?.ticks ?? [], 44 / width);
  const name = axis?.title ?? "";
  const seeds: Data = {
    x: points.flatMap(({ arm, x }) => arm.runs.map(() => x)),
    y: points.flatMap(({ arm }) => scoreOf(arm, measure).values),
    mode: "markers",
    marker: { color: css(ink, 0.35), size: 5 },
    hoverinfo: "skip",
  };
  const line: Data = {
    x: points.map(({ x }) => x),
    y: points.map(({ i }) => scores[i] ?? null),
    hovertext: points.map(({ arm }) => plain(arm.label)),
    hovertemplate: `%{hovertext}<br>%{y:${hover}}<extra></extra>`,
    mode: axis?.numeric ? "lines+markers" : "markers",
    line: { color: css(ink), width: 2 },
    marker: { color: css(ink), size: points.map(({ i }) => (i === focus ? 13 : 8)), opacity: 1 },
  };
  return {
    data: [seeds, line],
    layout: {
      margin: { t: 40 },
      dragmode: false,
      hovermode: "closest",
      xaxis: {
        title: { text: name },
        range: [-0.08, 1.08],
        showgrid: false,
        tickvals: labelled.map(({ place }) => place),
        ticktext: labelled.map(({ text }) => plain(text)),
      },
      yaxis: {
        title: { text: `${title}, at the end` },
        nticks: 6,
        ...(isCost(measure) ? { type: "log", tickformat: ".2~g" } : { type: "linear", tickformat }),
      },
    },
    summary: `${title} against ${name}. The table below has the numbers.`,
  };
}

export function parallel(props: MapProps, settings: Dimension[], { scheme }: Frame): Figure {
  const { sweep, measure, focus } = props;
  const { title, format } = scoreWording(measure, sweep.metric);
  const axes = [...settings, dimension(title, means(props), (mean) => format(mean as number))];
  const ink = INK[scheme];
  const merit = merits(props);
  const data = sweep.arms.map((arm, i): Data => {
    const strength = focus === null ? 0.12 + 0.88 * (merit[i] ?? 0) ** 3 : i === focus ? 1 : 0.1;
    return {
      x: axes.map((_, x) => x),
      y: axes.map(({ ticks, of }) => ticks[of[i] ?? -1]?.place ?? null),
      mode: "lines",
      name: plain(arm.label),
      line: { color: css(ink.training, strength), width: merit[i] === 1 ? 3 : 1.5 },
      hovertemplate: "%{fullData.name}<extra></extra>",
    };
  });
  const annotations = axes.flatMap(({ ticks }, x) =>
    spaced(ticks, TICK_GAP).map(({ text, place }): Partial<Annotations> => ({
      x,
      y: place,
      text: plain(text),
      xanchor: x === 0 ? "right" : "left",
      showarrow: false,
      font: { size: 10 },
      bgcolor: css(ink.panel, 0.8),
    })),
  );
  return {
    data,
    layout: {
      annotations,
      margin: { l: 8, r: 8, t: 24, b: 46 },
      dragmode: false,
      hovermode: "closest",
      xaxis: {
        range: [-0.4, axes.length - 0.6],
        gridcolor: css(ink.text, 0.5),
        tickangle: 0,
        tickvals: axes.map((_, x) => x),
        ticktext: axes.map(({ title }) => plain(title).replace(/ (?=[^ ]*$)/, "<br>")),
      },
      yaxis: { visible: false, range: [-0.04, 1.04] },
    },
    summary: `Parallel coordinates of ${axes.map(({ title }) => title).join(", ")}.`,
  };
}
