import { Button, SegmentedControl } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconArrowLeft, IconArrowRight } from "@tabler/icons-react";
import { useState } from "react";
import { api, ofRunAt } from "../api/client";
import type { Wire } from "../api/types";
import { useAnswer } from "../api/useAnswer";
import { Awaited } from "../ui/Awaited";
import { Formula } from "../ui/Formula";
import { Check } from "./Check";
import { Graph } from "./Graph";
import { Numbers } from "./Numbers";
import classes from "./walk.module.css";

export interface Moment {
  id: string;
  step: number;
}

const PHASES = ["Forward", "Cost", "Backward", "Update"].map((label) => ({
  label,
  value: label.toLowerCase(),
}));

export function Walk({ id, step }: Moment) {
  const { body, error } = useAnswer(`${id} ${step}`, () =>
    api.GET("/api/runs/{id}/walk", ofRunAt(id, step)),
  );
  return body ? <Tour walk={body} moment={{ id, step }} /> : <Awaited error={error} height={560} />;
}

function Tour({ walk, moment }: { walk: Wire["Walk"]; moment: Moment }) {
  const { stops } = walk;
  const [index, setIndex] = useState(0);
  const [checking, setChecking] = useState(false);
  const stop = stops[index] as Wire["Stop"];

  function go(to: number) {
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
        <SegmentedControl
          aria-label="Phase"
          size="xs"
          data={PHASES}
          value={stop.phase}
          onChange={(phase) => go(stops.findIndex((one) => one.phase === phase))}
        />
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
      <div className={classes.stage} role="group" aria-label="This stop" tabIndex={0}>
        {checking ? <Check {...moment} /> : <Stop walk={walk} stop={stop} />}
      </div>
    </div>
  );
}

function Stop({ walk, stop }: { walk: Wire["Walk"]; stop: Wire["Stop"] }) {
  const shown = (names: string[], result: boolean) =>
    [...new Set(names)].map((name) => (
      <Numbers key={name} excerpt={walk.arrays[name] as Wire["Excerpt"]} result={result} />
    ));
  return (
    <div className={classes.stop}>
      <div className={classes.words}>
        <h3 aria-live="polite">{stop.title}</h3>
        {stop.formulas.map((tex, place) => (
          <Formula key={place} tex={tex} />
        ))}
        <p>{stop.note}</p>
      </div>
      <div className={classes.arrays}>
        {stop.reads.length > 0 && <div>{shown(stop.reads, false)}</div>}
        <div>{shown(stop.writes, true)}</div>
      </div>
    </div>
  );
}
