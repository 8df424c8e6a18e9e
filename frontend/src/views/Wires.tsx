import { useEffect, useRef, useState } from "react";
import type { Wire } from "../api/types";
import { css, NEGATIVE, POSITIVE } from "../theme/colours";
import { brief } from "../ui/format";
import classes from "./LayerPictures.module.css";
import { usePicked } from "./store";
import { useShownSpec } from "./subject";
import { type Spot, Tip } from "./Tip";

/** Where a column's neurons are. `layer` is the number of the one that its weights belong to. */
interface Column {
  layer: number;
  left: number;
  right: number;
  rows: number[];
}

function measure(list: HTMLElement, origin: DOMRect): Column {
  const boxes = [...list.querySelectorAll("button")].map((one) => one.getBoundingClientRect());
  return {
    layer: Number(list.dataset.neurons),
    left: (boxes[0]?.left ?? 0) - origin.left,
    right: (boxes[0]?.right ?? 0) - origin.left,
    rows: boxes.map(({ top, height }) => top + height / 2 - origin.top),
  };
}

function useColumns(diagram: Wire["Diagram"]) {
  const ref = useRef<SVGSVGElement>(null);
  const [columns, setColumns] = useState<Column[]>([]);
  const { layers } = useShownSpec();
  const sizes = diagram.layers.map(({ units }) => units).join();
  useEffect(() => {
    const svg = ref.current;
    const net = svg?.parentElement?.parentElement;
    if (!svg || !net) return;
    const lists = [...net.querySelectorAll<HTMLElement>("[data-neurons]")];
    const observer = new ResizeObserver(() => {
      const origin = svg.getBoundingClientRect();
      setColumns(lists.map((list) => measure(list, origin)));
    });
    for (const list of [svg, ...lists]) observer.observe(list.parentElement ?? list);
    return () => observer.disconnect();
  }, [layers, sizes]);
  return [ref, columns] as const;
}

/** The weights, as lines between neurons: orange if positive, blue if negative, wider if larger. */
export function Wires({ diagram }: { diagram: Wire["Diagram"] }) {
  const [ref, columns] = useColumns(diagram);
  const neuron = usePicked((picked) => picked.neuron);
  const [pointed, setPointed] = useState<{ key: string; at: Spot } | null>(null);
  const picked = (layer: number, unit: number) =>
    neuron?.layer === String(layer) && neuron.unit === unit;

  const wires = columns.slice(1).flatMap((to, c) => {
    const from = columns[c] ?? to;
    const last = (columns[c + 2]?.layer ?? to.layer + 1) - 1;
    const middle = (from.right + to.left) / 2;
    return (diagram.layers[to.layer]?.weights ?? []).flatMap((row, i) =>
      row.flatMap((weight, j) => {
        const [start, end] = [from.rows[j], to.rows[i]];
        if (start === undefined || end === undefined) return [];
        return {
          key: `${to.layer}.W[${i + 1}, ${j + 1}]`,
          d: `M${from.right} ${start}C${middle} ${start} ${middle} ${end} ${to.left} ${end}`,
          weight,
          touches: picked(last, i) || picked(to.layer - 1, j),
        };
      }),
    );
  });
  const chosen = wires.find(({ key }) => key === pointed?.key);

  return (
    <svg ref={ref} className={classes.wires} aria-hidden onMouseLeave={() => setPointed(null)}>
      {wires.map(({ key, d, weight, touches }) => {
        const size = Math.tanh(Math.abs(weight) / 3);
        const lit = touches || key === chosen?.key;
        return (
          <g
            key={key}
            data-wire={key}
            onMouseMove={({ clientX: x, clientY: y }) => setPointed({ key, at: { x, y } })}
          >
            <path
              d={d}
              stroke={weight ? css(weight < 0 ? NEGATIVE : POSITIVE) : "var(--wire)"}
              strokeWidth={0.5 + 4 * size}
              strokeOpacity={lit ? 1 : neuron || chosen ? 0.12 : 0.3 + 0.6 * size}
            />
            <path d={d} className={classes.reach} />
          </g>
        );
      })}
      {pointed && chosen && (
        <Tip at={pointed.at}>
          {chosen.key} = <b>{brief(chosen.weight)}</b>
        </Tip>
      )}
    </svg>
  );
}
