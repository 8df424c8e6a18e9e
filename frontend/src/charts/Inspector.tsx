import { NativeSelect } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Wire } from "../api/types";
import { useSession } from "../session/store";
import { Dialog } from "../ui/Dialog";
import { useRunQuery } from "../session/useRunQuery";
import { count } from "../ui/format";
import { Chart, type Figure, type Frame } from "./Chart";
import charts from "./charts.module.css";
import { fetchMoments } from "./fetching";
import { layerOf, throughTime } from "./histogramFigure";
import classes from "./Inspector.module.css";
import { type Gauge, inOrder, shareColour, shareFigure, SHARES, sizeFigure } from "./layerFigure";
import { shownHistograms, useHistory, useInspected } from "./store";

const SIZES: (Gauge & { reading: string })[] = [
  {
    title: "Gradient size",
    kind: "gradients",
    measure: "size",
    reading: "Level is healthy. Stairs that fall towards layer 1 are a vanishing gradient.",
  },
  {
    title: "Activation variance",
    kind: "activations",
    measure: "variance",
    reading: "If it shrinks or grows at every layer, the weights are too small or too large.",
  },
  {
    title: "Update ÷ weight",
    kind: "weights",
    measure: "update_ratio",
    reading: "How much one step changes a layer. Near 10⁻³ is usual; 10⁻⁶ is frozen, 1 is chaos.",
  },
];

const HISTOGRAMS = [
  ["Weights", "weights", "Time runs downward. If nothing changes, nothing is learned."],
  ["Gradients", "gradients", "They narrow as the net settles. Read their size off the axis."],
  [
    "Activations",
    "activations",
    "Piles at both ends are saturation. Nothing but 0 is a dead layer.",
  ],
] as const;

const REFRESH_MS = 1000;
const NONE: Wire["Histograms"][] = [];

/** Measurements across all layers, and one layer's histograms through time. */
export function Inspector() {
  const layer = useInspected((inspected) => inspected.layer);
  if (layer === null) return null;
  return (
    <Dialog
      title="Layer by layer"
      width={1180}
      onClose={() => useInspected.setState({ layer: null })}
    >
      <Measurements first={layer} />
    </Dialog>
  );
}

function Measurements({ first }: { first: string }) {
  const [layer, setLayer] = useState(first);
  const moments = useRunQuery("moments", fetchMoments, REFRESH_MS).data ?? NONE;
  const now = useHistory(shownHistograms);
  const hasRun = useSession(({ run }) => !!run);
  const own = now?.tensors.filter(({ kind }) => kind !== "biases").map(layerOf) ?? [];
  const layers = inOrder([layer, ...own]);
  if (!hasRun) return <p>Press Play, and the measurements appear here.</p>;
  return (
    <>
      <div className={classes.head}>
        <h3>Across the layers</h3>
        <div className={charts.legend}>
          <span data-ink="training">step {count(now?.step ?? 0)}</span>
          <span data-ink="validation">at the start</span>
        </div>
      </div>
      <div className={classes.across}>
        {SIZES.map((gauge) => (
          <Tile
            key={gauge.title}
            title={gauge.title}
            figure={(frame) => sizeFigure(gauge, now, moments[0], frame)}
          >
            {gauge.reading}
          </Tile>
        ))}
        <Tile title="Idle shares" figure={() => shareFigure(now)}>
          <Key index={0} /> units never fire, <Key index={1} /> ones have no slope, and weights{" "}
          <Key index={2} /> do nothing.
        </Tile>
      </div>
      <div className={classes.head}>
        <h3>Through time</h3>
        <NativeSelect
          size="xs"
          aria-label="Layer"
          data={layers.map((value) => ({ value, label: `Layer ${value}` }))}
          value={layer}
          onChange={({ target }) => setLayer(target.value)}
        />
      </div>
      <div className={classes.through}>
        {HISTOGRAMS.map(([title, kind, reading]) => (
          <Tile
            key={kind}
            title={title}
            figure={(frame) => throughTime(moments, layer, kind, frame)}
          >
            {reading}
          </Tile>
        ))}
      </div>
    </>
  );
}

function Key({ index }: { index: number }) {
  return (
    <b className={classes.key} style={{ borderColor: shareColour(index) }}>
      {SHARES[index]?.title}
    </b>
  );
}

function Tile(props: { title: string; figure: (frame: Frame) => Figure; children: ReactNode }) {
  return (
    <div className={classes.tile} role="group" aria-label={props.title}>
      <h4>{props.title}</h4>
      <p>{props.children}</p>
      <Chart figure={props.figure} />
    </div>
  );
}
