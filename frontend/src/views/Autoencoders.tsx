/** Autoencoders: what they give back, the map of their codes, and what lies between two codes. */
import { IconRefresh } from "@tabler/icons-react";
import { type KeyboardEvent, type PointerEvent } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { classColour, css } from "../theme/colours";
import { count, figure } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import {
  cell,
  DataPlane,
  Dots,
  type Examples,
  INK,
  Key,
  Links,
  MADE,
  REAL,
  Sheet,
} from "./Examples";
import classes from "./Examples.module.css";
import { Frame, tried } from "./Frame";
import { Picture } from "./Picture";
import { indices } from "./pixels";
import { AXES, ClassKey, MOST_COLOURED, Plot, type Range } from "./Plot";
import { keptForData } from "./store";
import { heldOut, useOutline } from "./subject";
import { useView } from "./useView";
import keys from "./views.module.css";

const NUDGE = 0.025;
const ARROW_KEYS: Record<string, [number, number]> = {
  ArrowLeft: [-NUDGE, 0],
  ArrowRight: [NUDGE, 0],
  ArrowDown: [0, -NUDGE],
  ArrowUp: [0, NUDGE],
};

export function Reconstructions() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/reconstructions", at));
  const beside = view?.noisy ? "the noisy input, and the net’s output" : "and the net’s output";
  const about = view && `Each ${view.split} example${view.noisy ? "," : ""} ${beside}.`;
  return (
    <Frame {...frame} caption={view?.outputs.points ? <PointKeys /> : about}>
      {view && <Pairs view={view} label={about ?? ""} />}
    </Frame>
  );
}

export function Worst() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/worst", at));
  const about =
    view && `The largest errors among ${tried(view)}. The median is ${figure(view.usual_error)}.`;
  const caption = (
    <>
      {view?.outputs.points && <PointKeys />} {about}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      {view && <Pairs view={view} label={about ?? ""} worst />}
    </Frame>
  );
}

const PointKeys = () => (
  <span className={keys.keys}>
    <Key colour={REAL}>example</Key>
    <Key colour={MADE}>its reconstruction</Key>
  </span>
);

function Pairs({
  view,
  label,
  worst,
}: {
  view: Wire["Reconstructions"];
  label: string;
  worst?: boolean;
}) {
  const { originals, noisy, outputs, errors } = view;
  const [from, to] = [(noisy ?? originals).points, outputs.points];
  if (from && to) {
    return (
      <DataPlane label={label} opacity={worst || noisy ? 0.2 : 0}>
        {(range) => (
          <>
            <Links {...{ from, to, range }} />
            <Dots points={from} range={range} colour={REAL} size={worst ? 4 : 2.6} />
            <Dots points={to} range={range} colour={MADE} />
          </>
        )}
      </DataPlane>
    );
  }
  const sets: [string, Examples][] = [["given", originals]];
  if (noisy) sets.push(["noisy", noisy]);
  sets.push(["output", outputs]);
  return (
    <Sheet
      sets={sets}
      {...(worst && { notes: errors.map(figure), heading: "error" })}
      across={3}
      label={label}
    />
  );
}

const usePlace = keptForData("code", [0.5, 0.5]);

export function Codes() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/codes", at));
  const [[across = 0.5, up = 0.5], setPlace] = usePlace();
  const [{ ref }, decoded] = useView(
    ({ params }) =>
      api.GET("/api/runs/{id}/views/decoding", {
        params: { ...params, query: { ...params.query, across, up } },
      }),
    `${across} ${up}`,
  );
  const moveTo = (...shares: number[]) =>
    setPlace(() => shares.map((share) => Number(Math.min(1, Math.max(0, share)).toFixed(3))));

  function onPointer(event: PointerEvent<HTMLElement>) {
    const area = event.currentTarget;
    if (event.type === "pointerdown") area.setPointerCapture(event.pointerId);
    else if (!area.hasPointerCapture(event.pointerId)) return;
    const { left, bottom, width, height } = area.getBoundingClientRect();
    moveTo((event.clientX - left) / width, (bottom - event.clientY) / height);
  }
  function onKeyDown(event: KeyboardEvent) {
    const by = ARROW_KEYS[event.key];
    if (!by) return;
    event.preventDefault();
    moveTo(across + by[0], up + by[1]);
  }

  const projected = view && view.size > 2;
  const shown = projected
    ? `The codes have ${count(view.size)} numbers, and this plane shows ${Math.round(100 * view.variance)}% of their variance.`
    : "Each dot is an example’s code.";
  const caption = (
    <div ref={ref} className={classes.decoded}>
      {decoded ? <Decoded example={decoded} /> : <span />}
      <div>
        {view && `Drag the ring to decode. ${shown}`} {view?.classes && <ClassKey />}
      </div>
    </div>
  );
  return (
    <Frame {...frame} caption={caption}>
      {view && (
        <Plot
          range={view.range as Range}
          names={projected ? ["PC 1", "PC 2"] : ["z₁", view.size > 1 ? "z₂" : ""]}
          label={`Map of ${count(view.places.length)} codes`}
          interactive
        >
          <CodeDots map={view} />
          <div className={classes.surface} onPointerDown={onPointer} onPointerMove={onPointer}>
            <button
              type="button"
              className={classes.handle}
              style={{ left: `${100 * across}%`, bottom: `${100 * up}%` }}
              aria-label="The code to decode. Move it with the arrow keys"
              onKeyDown={onKeyDown}
            />
          </div>
        </Plot>
      )}
    </Frame>
  );
}

function CodeDots({ map: { places, classes: owners, range } }: { map: Wire["CodeMap"] }) {
  const groupOf = (i: number) => Math.min(owners?.[i] ?? 0, MOST_COLOURED);
  return indices(MOST_COLOURED + 1).map((group) => (
    <Dots
      key={group}
      points={places.filter((_, i) => groupOf(i) === group)}
      range={range as Range}
      colour={group < MOST_COLOURED ? css(classColour(group)) : "var(--wire)"}
    />
  ));
}

function Decoded({ example: { pictures, points, rows, columns } }: { example: Examples }) {
  if (pictures)
    return (
      <div>
        <Picture of={pictures} label="The decoded picture" />
      </div>
    );
  const [names, values] = points ? [AXES, points[0]] : [columns, rows?.[0]];
  return (
    <div data-text role="status">
      {values?.map((value, i) => `${names[i]} ${cell(value)}`).join(", ")}
    </div>
  );
}

const usePair = keptForData("between", 0);

export function Between() {
  const outline = useOutline();
  const [pair, setPair] = usePair();
  const total = outline ? heldOut(outline) : 1;
  const [first, second] = [(2 * pair) % total, (2 * pair + 1) % total];
  const [frame, view] = useView(
    ({ params }) =>
      api.GET("/api/runs/{id}/views/between", {
        params: { ...params, query: { ...params.query, first, second } },
      }),
    `${first} ${second}`,
  );
  const about = `From example ${count(first + 1)} to example ${count(second + 1)}, decoding even steps between their codes.`;
  const caption = (
    <div className={classes.controls}>
      <p>{about}</p>
      <IconButton
        label="Two other examples"
        icon={IconRefresh}
        onClick={() => setPair((n) => n + 1)}
      />
    </div>
  );
  const points = view?.examples.points;
  const notes =
    view &&
    indices(view.shares.length + 2).map((i) => {
      const share = view.shares[i - 1];
      return share === undefined
        ? `example ${count((i ? second : first) + 1)}`
        : `${Math.round(100 * share)}%`;
    });
  return (
    <Frame {...frame} caption={caption}>
      {points ? (
        <DataPlane label={about} opacity={0.25}>
          {(range) => (
            <>
              <Links from={points.slice(1, -2)} to={points.slice(2, -1)} range={range} heads />
              <Dots
                points={points.toSpliced(1, points.length - 2)}
                range={range}
                colour={INK}
                size={5}
              />
              <Dots points={points.slice(1, -1)} range={range} colour={MADE} size={3.4} />
            </>
          )}
        </DataPlane>
      ) : (
        view && <Sheet sets={[["", view.examples]]} notes={notes ?? []} across={4} label={about} />
      )}
    </Frame>
  );
}
