import { type KeyboardEvent, type PointerEvent, useState } from "react";
import { ARROWS } from "../ui/arrows";
import { drawable } from "../ui/drawable";
import classes from "./Draw.module.css";
import { type Stroke, useDrawing } from "./store";

const SIDE = 280;
const MOST_POINTS = 5000; // the server's limit
const KEY_STEP = 20;

type Point = Stroke[number];

const within = (value: number) => Math.round(Math.min(SIDE, Math.max(0, value)));

function inked(strokes: Stroke[], point: Point, fresh: boolean): Stroke[] {
  if (strokes.flat().length >= MOST_POINTS) return strokes;
  const last = strokes.at(-1);
  return fresh || !last ? [...strokes, [point]] : strokes.with(-1, [...last, point]);
}

/** A drawing pad for a mouse, a finger or the arrow keys. */
export function Pad({ invitation }: { invitation: string }) {
  const [strokes, change] = useDrawing();
  const ink = (point: Point, fresh: boolean) => change((old) => inked(old, point, fresh));
  const [pen, setPen] = useState({ at: [SIDE / 2, 3 * KEY_STEP] as Point, down: false });

  function onPointer(event: PointerEvent<HTMLElement>) {
    const [pad, fresh] = [event.currentTarget, event.type === "pointerdown"];
    if (fresh && event.isPrimary && !event.button) pad.setPointerCapture(event.pointerId);
    if (!event.isPrimary || !pad.hasPointerCapture(event.pointerId)) return;
    const { left, top, width } = pad.getBoundingClientRect();
    const along = (distance: number) => within((SIDE * distance) / width);
    ink([along(event.clientX - left), along(event.clientY - top)], fresh);
  }

  function onKeyDown(event: KeyboardEvent) {
    const arrow = ARROWS[event.key];
    if (arrow) {
      const [x, y] = pen.at;
      const at: Point = [within(x + KEY_STEP * arrow[0]), within(y + KEY_STEP * arrow[1])];
      if (pen.down) ink(at, false);
      setPen({ ...pen, at });
    } else if (event.key === "Enter") {
      if (!pen.down) ink(pen.at, true);
      setPen({ ...pen, down: !pen.down });
    } else return;
    event.preventDefault();
  }

  return (
    <div
      className={classes.pad}
      {...drawable(
        "Drawing pad. The arrow keys move the pen, and Enter lowers or lifts it.",
        onPointer,
        onKeyDown,
      )}
    >
      <svg viewBox={`0 0 ${SIDE} ${SIDE}`} aria-hidden>
        <path d={strokes.map((stroke) => `M${stroke.join("L")}h0`).join("")} />
        <circle cx={pen.at[0]} cy={pen.at[1]} r={pen.down ? 8 : 12} />
      </svg>
      {!strokes.length && (
        <span>
          {invitation}
          <small>Arrows move, Enter draws</small>
        </span>
      )}
    </div>
  );
}
