/** Histograms as ridges over a shared axis: one for each layer, or for each step of one layer. */
import type { Data } from "plotly.js";
import type { Histogram, Wire } from "../api/types";
import { css, INK, NEGATIVE, POSITIVE, ZERO } from "../theme/colours";
import { figure, plural, shortCount } from "../ui/format";
import type { Figure, Frame } from "./Chart";

const [LABEL_HEIGHT, LETTER_WIDTH] = [12, 5];
const NOUNS = {
  weights: "Weight",
  biases: "Bias",
  gradients: "Gradient",
  activations: "Activation",
};

/** The next round number up, so that the axis holds still while the weights creep. */
function roundedUp(value: number): number {
  if (!value) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.5, 2, 3, 4, 6, 8].find((multiple) => multiple * unit >= value) ?? 10);
}

/** The outline of the bars, each layer's tallest reaching `height`. */
function outline({ min, max, counts }: Histogram, base: number, height: number, reach: number) {
  const span = Math.max(max - min, reach / 50); // equal numbers still make a bar that can be seen
  const bars = max - min < span ? [counts.reduce((sum, n) => sum + n, 0)] : counts;
  const edge = (i: number) => (min + max - span) / 2 + (span * i) / bars.length;
  // A lone spike, such as a healthy ReLU's zeros, is cut off, or it would flatten all the rest.
  const [first = 0, second = 0] = [...bars].sort((a, b) => b - a);
  const tallest = Math.max(1, second ? Math.min(first, 2 * second) : first);
  const tops = bars.flatMap((n, i) => [i, i + 1].map((side) => ({ x: edge(side), n })));
  const points = [{ x: edge(0), n: 0 }, ...tops, { x: edge(bars.length), n: 0 }];
  return {
    x: points.map(({ x }) => x),
    y: points.map(({ n }) => base + height * Math.min(1, n / tallest)),
    customdata: points.map(({ n }) => n),
  };
}

type Kind = Histogram["kind"];

export const layerOf = ({ name }: Histogram) => name.replace(/\.[WbAEP]$/, "");

export function histogramFigure(all: Histogram[] | undefined, kind: Kind, frame: Frame): Figure {
  const tensors = all?.filter((tensor) => tensor.kind === kind) ?? [];
  return ridges(tensors, tensors.map(layerOf), "Layer", kind, frame);
}

export function throughTime(
  moments: Wire["Histograms"][],
  layer: string,
  kind: Kind,
  frame: Frame,
): Figure {
  // A block or an attention layer has no weights but those of its parts: the first stands for them.
  const names = moments[0]?.tensors.filter((tensor) => tensor.kind === kind).map(layerOf) ?? [];
  const part = names.includes(layer) ? undefined : names.find((one) => one.startsWith(`${layer}.`));
  const rows = moments.flatMap(({ step, tensors }) =>
    tensors
      .filter((tensor) => tensor.kind === kind && layerOf(tensor) === (part ?? layer))
      .map((tensor) => ({ tensor: { ...tensor, name: `Step ${step}` }, label: shortCount(step) })),
  );
  const [tensors, labels] = [rows.map((row) => row.tensor), rows.map((row) => row.label)];
  const drawn = ridges(tensors, labels, part ? `Step, for ${part}` : "Step", kind, frame);
  return moments.length && !rows.length
    ? { ...drawn, empty: `It has no ${kind} of its own` }
    : drawn;
}

/** The first is on top. */
function ridges(
  tensors: Histogram[],
  labels: string[],
  title: string,
  kind: Kind,
  { height, scheme }: Frame,
): Figure {
  const rows = tensors.length;
  const reach = roundedUp(Math.max(0, ...tensors.flatMap(({ min, max }) => [-min, max])));
  const rise = rows > 6 ? 1.5 : 0.88; // many ridges overlap rather than flatten
  const every = Math.ceil((rows * LABEL_HEIGHT) / Math.max(LABEL_HEIGHT, height - 40));
  const labelled = [...labels.entries()].filter(([i]) => i % every === 0);
  const ticks = labelled.map(([, label]) => label);
  const colorscale = [NEGATIVE, NEGATIVE, ZERO[scheme], POSITIVE, POSITIVE].map((colour, i) => [
    [0, 0.4, 0.5, 0.6, 1][i],
    css(colour, 0.85),
  ]);
  const data = tensors.map((tensor, i) => ({
    name: tensor.name,
    ...outline(tensor, rows - 1 - i, rise, reach),
    mode: "lines",
    line: { width: 0.75, color: css(INK[scheme].text, 0.7) },
    fill: "toself",
    fillgradient: { type: "horizontal", start: -reach, stop: reach, colorscale },
    hoveron: "points",
    hovertemplate: "%{fullData.name}: %{customdata:,} near %{x:.3~g}<extra></extra>",
  })) as Data[];
  const spans = tensors.map(
    ({ name, min, max }) => `${name} from ${figure(min)} to ${figure(max)}`,
  );
  return {
    data,
    layout: {
      hovermode: "closest",
      margin: { l: 36 + LETTER_WIDTH * Math.max(1, ...ticks.map(({ length }) => length)) },
      xaxis: {
        title: { text: NOUNS[kind] },
        range: [-reach, reach],
        fixedrange: true,
        tickformat: "~g",
      },
      yaxis: {
        title: { text: title },
        range: [-0.04, Math.max(rows, 1) - 1 + rise + 0.04],
        tickmode: "array",
        tickvals: labelled.map(([i]) => rows - 1 - i),
        ticktext: ticks,
        ticklabelshift: -5,
      } as object,
    },
    summary: `${plural(rows, "histogram")} of ${kind}. ${spans.join("; ")}`,
    empty: rows ? "" : `The ${kind} appear once training starts`,
  };
}
