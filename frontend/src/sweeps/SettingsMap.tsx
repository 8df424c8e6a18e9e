/** The final score against the settings: a heat map for a grid of two, else parallel coordinates. */
import type { Annotations, Data } from "plotly.js";
import { Chart, type Figure, type Frame } from "../charts/Chart";
import { isCost, type Measure, measureWording, plain } from "../compare/lines";
import { focusing, unwatched } from "../compare/Overlay";
import { css, INK, mix, type Scheme, useScheme, ZERO } from "../theme/colours";
import { words } from "../ui/format";
import { openArm } from "./ArmTable";
import { type Dimension, dimension, variedSettings } from "./dimensions";
import classes from "./sweeps.module.css";
import { scoreOf, type Sweep } from "./useSweep";

interface Props {
  sweep: Sweep;
  measure: Measure;
  focus: number | null;
  onFocus: (index: number | null) => void;
}

const MOST_CELLS_ACROSS = 8;
const TICK_GAP = 0.07;

/** An arm that diverged has none: its mean would be that of its lucky seeds. */
const means = ({ sweep, measure }: Props) =>
  sweep.arms.map((arm) => (arm.diverged ? undefined : (scoreOf(arm, measure).mean ?? undefined)));

/** From 0 for the worst arm to 1 for the best, by rank, so that one wild cost can't hide the rest. */
function merits(props: Props): number[] {
  const scores = dimension("", means(props));
  const last = Math.max(1, scores.ticks.length - 1);
  return scores.of.map((i) =>
    i === undefined ? 0 : isCost(props.measure) ? 1 - i / last : i / last,
  );
}

const shade = (merit: number, scheme: Scheme) =>
  css(mix(ZERO[scheme], scheme === "dark" ? [87, 70, 217] : [160, 149, 250], merit));

export function SettingsMap(props: Props) {
  const dimensions = variedSettings(props.sweep.arms);
  if (!dimensions.length) return null;
  const [across, down] = dimensions.toSorted((a, b) => a.ticks.length - b.ticks.length);
  const isGrid =
    dimensions.length === 2 &&
    across &&
    down &&
    across.ticks.length <= MOST_CELLS_ACROSS &&
    across.ticks.length * down.ticks.length === props.sweep.arms.length;
  const figure = dimensions.length === 1 ? profile : parallel;
  return (
    <div className={classes.map}>
      {isGrid ? (
        <HeatMap {...props} across={across} down={down} />
      ) : (
        <Chart watch={unwatched} figure={(frame) => figure(props, dimensions, frame)} />
      )}
    </div>
  );
}

function HeatMap({ across, down, ...props }: Props & { across: Dimension; down: Dimension }) {
  const { sweep, measure, onFocus } = props;
  const scheme = useScheme();
  const { title, format } = measureWording(measure, sweep.spec);
  const merit = merits(props);
  function cell(row: number, column: number) {
    const index = down.of.findIndex((at, i) => at === row && across.of[i] === column);
    const arm = sweep.arms[index];
    if (!arm) return null;
    const { mean, verdict } = scoreOf(arm, measure);
    return (
      <a
        href="#/"
        title={`Open ${arm.label} in the playground`}
        data-verdict={verdict}
        style={{ background: shade(merit[index] ?? 0, scheme) }}
        onClick={() => openArm(arm)}
        {...focusing(index, onFocus)}
      >
        {arm.diverged ? "diverged" : format(mean)}
      </a>
    );
  }
  return (
    <table className={classes.heat} aria-label={`Heat map of ${title}`}>
      <caption>
        <code>{down.title}</code> down, <code>{across.title}</code> across
      </caption>
      <thead>
        <tr>
          <td />
          {across.ticks.map(({ text }, i) => (
            <th key={i}>{text}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {down.ticks.map(({ text }, row) => (
          <tr key={row}>
            <th scope="row">{text}</th>
            {across.ticks.map((_, column) => (
              <td key={column}>{cell(row, column)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Those that have room for their labels. */
function spaced(ticks: Dimension["ticks"], gap: number) {
  let last = -Infinity;
  return ticks.filter(({ place }) => place - last >= gap && ((last = place), true));
}

/** With one setting: each seed's score against it, and a line through the means. */
function profile(props: Props, [axis]: Dimension[], { scheme, width }: Frame): Figure {
  const { sweep, measure, focus } = props;
  const { title, hover, ticks: tickformat } = measureWording(measure, sweep.spec);
  const ink = INK[scheme].training;
  const scores = means(props);
  const points = sweep.arms
    .map((arm, i) => ({ arm, i, x: axis?.ticks[axis.of[i] ?? 0]?.place ?? 0 }))
    .sort((a, b) => a.x - b.x);
  const labelled = spaced(axis?.ticks ?? [], 44 / width);
  const ordered = sweep.arms.every((arm) => typeof arm.settings[axis?.title ?? ""] === "number");
  const name = words(axis?.title ?? "").replaceAll(".", " › ");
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
    mode: ordered ? "lines+markers" : "markers",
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

function parallel(props: Props, settings: Dimension[], { scheme }: Frame): Figure {
  const { sweep, measure, focus } = props;
  const { title, format } = measureWording(measure, sweep.spec);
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
    spaced(ticks, 2 * TICK_GAP).map(({ text, place }): Partial<Annotations> => ({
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
        ticktext: axes.map(({ title }) => plain(title).replace(/[. ](?=[^. ]*$)/, "<br>")),
      },
      yaxis: { visible: false, range: [-0.04, 1.04] },
    },
    summary: `Parallel coordinates of ${axes.map(({ title }) => title).join(", ")}.`,
  };
}
