import { useEffect, useMemo, useRef } from "react";
import type { Wire } from "../api/types";
import { type Box, layOut, wire } from "./layout";
import { Name } from "./Numbers";
import classes from "./walk.module.css";

interface Props {
  walk: Wire["Walk"];
  index: number;
  onVisit: (node: string) => void;
}

/** The computation graph. Nodes are tinted as values reach them, and again as gradients do. */
export function Graph({ walk, index, onVisit }: Props) {
  const { boxes, pitch, width, height } = useMemo(() => layOut(walk.nodes), [walk]);
  const here = walk.stops[index]?.node;
  const known = new Set(
    walk.stops.slice(0, index + 1).flatMap(({ reads, writes }) => [...reads, ...writes]),
  );
  const stateOf = (name: string) =>
    known.has(`${name} new`)
      ? "value"
      : known.has(`d${name}`)
        ? "gradient"
        : known.has(name)
          ? "value"
          : "none";
  const current = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    current.current?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [here]);

  return (
    <div className={classes.graph} role="group" aria-label="Computation graph">
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden>
          {[...boxes.values()].flatMap((to) =>
            to.node.inputs.map((input, place) => (
              <path
                key={`${to.node.name} ${place}`}
                d={wire(boxes.get(input) as Box, to, pitch)}
                data-live={to.node.name === here || undefined}
              />
            )),
          )}
        </svg>
        {[...boxes.values()].map(({ node: { name, kind }, x, y, width }) => (
          <button
            key={name}
            ref={name === here ? current : null}
            type="button"
            style={{ left: x, top: y, width }}
            tabIndex={name === here ? 0 : -1} // the arrow keys go to the others
            aria-label={name}
            aria-current={name === here}
            data-kind={kind}
            data-state={stateOf(name)}
            onClick={() => onVisit(name)}
          >
            <Name name={name} />
          </button>
        ))}
      </div>
    </div>
  );
}
