import { Button } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconArrowLeft, IconArrowRight } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { api } from "../api/client";
import { useApi } from "../api/queries";
import type { Wire } from "../api/types";
import { Awaited } from "../ui/Awaited";
import { Formula } from "../ui/Formula";
import { Check } from "./Check";
import { Graph } from "./Graph";
import { Numbers, Pager } from "./Numbers";
import classes from "./walk.module.css";

export interface Moment {
  id: string;
  step: number;
}

/** Where the excerpts begin: in the batch, and along the other axes of those that were moved. */
interface Place {
  example: number;
  starts: Record<string, number[]>;
}

interface Shown {
  walk: Wire["Walk"];
  onMove: (change: Partial<Place>) => void;
}

const PHASES = { forward: "Forward", cost: "Cost", backward: "Backward", update: "Update" };

export function Walk({ id, step }: Moment) {
  const [{ example, starts }, setPlace] = useState<Place>({ example: 0, starts: {} });
  const start = Object.entries(starts).map(([name, at]) => `${name}@${at.join(",")}`);
  const query = { step, example, start };
  const { data: walk, error } = useApi(
    ["walk", id, query],
    (signal) => api.GET("/api/runs/{id}/walk", { params: { path: { id }, query }, signal }),
    { placeholderData: keepPreviousData },
  );
  const onMove: Shown["onMove"] = (change) =>
    setPlace((old) => ({ ...old, ...change, starts: { ...old.starts, ...change.starts } }));
  if (!walk) return <Awaited error={error?.message} height={560} />;
  return <Tour {...{ walk, onMove }} moment={{ id, step }} />;
}

function Tour({ walk, onMove, moment }: Shown & { moment: Moment }) {
  const { stops } = walk;
  const [index, setIndex] = useState(0);
  const [checking, setChecking] = useState(false);
  const stop = stops[index] as Wire["Stop"];

  const stage = useRef<HTMLDivElement>(null);

  function go(to: number) {
    stage.current?.scrollTo(0, 0);
    if (stops[to]) setIndex(to);
    setChecking(false);
  }

  /** A node has several stops: the one in this phase, or else the first that shows it. */
  function visit(node: string) {
    const wanted = [
      (one: Wire["Stop"]) => one.node === node && one.phase === stop.phase,
      (one: Wire["Stop"]) => one.node === node,
      (one: Wire["Stop"]) => one.writes.includes(node),
    ];
    go(wanted.map((is) => stops.findIndex(is)).find((found) => found >= 0) ?? index);
  }

  useHotkeys([
    ["ArrowLeft", () => go(index - 1)],
    ["ArrowRight", () => go(index + 1)],
  ]);

  return (
    <div className={classes.tour} data-phase={stop.phase}>
      <div className={classes.bar}>
        {/* Not radio buttons: those would take the arrow keys, and skip a whole phase. */}
        <Button.Group aria-label="Phase">
          {Object.entries(PHASES).map(([phase, label]) => (
            <Button
              key={phase}
              variant={phase === stop.phase ? "light" : "default"}
              size="xs"
              aria-pressed={phase === stop.phase}
              onClick={() => go(stops.findIndex((one) => one.phase === phase))}
            >
              {label}
            </Button>
          ))}
        </Button.Group>
        <div className={classes.moves}>
          <Button
            variant="default"
            size="xs"
            leftSection={<IconArrowLeft size={14} />}
            disabled={index === 0}
            onClick={() => go(index - 1)}
          >
            Back
          </Button>
          <span>
            {index + 1} of {stops.length}
          </span>
          <Button
            size="xs"
            rightSection={<IconArrowRight size={14} />}
            disabled={index === stops.length - 1}
            onClick={() => go(index + 1)}
          >
            Next
          </Button>
        </div>
        <Button
          variant={checking ? "light" : "default"}
          size="xs"
          aria-pressed={checking}
          onClick={() => setChecking(!checking)}
        >
          Check the gradients
        </Button>
      </div>
      <Graph walk={walk} index={index} onVisit={visit} />
      <div ref={stage} className={classes.stage} role="group" aria-label="This stop" tabIndex={0}>
        {checking ? <Check {...moment} /> : <Stop {...{ walk, stop, onMove }} />}
      </div>
    </div>
  );
}

function Stop({ walk, stop, onMove }: Shown & { stop: Wire["Stop"] }) {
  const excerpts = (names: string[]) =>
    [...new Set(names)].flatMap((name) => walk.arrays[name] ?? []);
  const shown = (names: string[], result: boolean) =>
    excerpts(names).map((excerpt) => (
      <Numbers
        key={excerpt.name}
        {...{ excerpt, result }}
        onMove={(start) => onMove({ starts: { [excerpt.name]: start } })}
      />
    ));
  // The arrays turn through the batch together, at the pace of the one that shows the fewest.
  const [examples] = excerpts([...stop.reads, ...stop.writes])
    .flatMap(({ spans }) => spans.filter(({ axis }) => axis === "examples"))
    .toSorted((a, b) => a.step - b.step);
  return (
    <div className={classes.stop}>
      <div className={classes.words}>
        <h3 aria-live="polite">{stop.title}</h3>
        {stop.formulas.map((tex, place) => (
          <Formula key={place} tex={tex} />
        ))}
        <p>{stop.note}</p>
        {examples && examples.stop - examples.start < walk.batch && (
          <Pager span={examples} length={walk.batch} onMove={(example) => onMove({ example })} />
        )}
      </div>
      <div className={classes.arrays}>
        {stop.reads.length > 0 && <div>{shown(stop.reads, false)}</div>}
        <div>{shown(stop.writes, true)}</div>
      </div>
    </div>
  );
}
