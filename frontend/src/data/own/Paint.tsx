import { Button, Group, Stack, Text } from "@mantine/core";
import { type KeyboardEvent, type PointerEvent, useState } from "react";
import { classColour, css } from "../../theme/colours";
import { ActionButton } from "../../ui/action";
import { drawable } from "../../ui/drawable";
import { plural } from "../../ui/format";
import { ARROWS } from "../../ui/arrows";
import { keepPainting } from "./actions";
import { Refusal } from "./AddData";
import classes from "./own.module.css";
import { type Point, usePainting } from "./store";

const [COLOURS, MOST_POINTS, SPRAY, STEP] = [[0, 1, 2, 3, 4], 5000, 0.07, 0.1];
const within = (value: number) => Math.round(1000 * Math.min(1, Math.max(-1, value))) / 1000;

const setStrokes = (next: (strokes: Point[][]) => Point[][]) =>
  usePainting.setState(({ strokes }) => ({ strokes: next(strokes) }));

export function Paint() {
  const { strokes } = usePainting();
  const [label, setLabel] = useState(0);
  const [[x, y], setBrush] = useState([0, 0] as [number, number]);
  const points = strokes.flat();

  function spray(at: [number, number], fresh: boolean) {
    setBrush(at);
    if (points.length + 2 > MOST_POINTS) return;
    const dots = [0, 1].map((): Point => {
      const [angle, far] = [2 * Math.PI * Math.random(), SPRAY * Math.sqrt(Math.random())];
      return [within(at[0] + far * Math.cos(angle)), within(at[1] + far * Math.sin(angle)), label];
    });
    setStrokes((all) => (fresh ? [...all, dots] : all.with(-1, [...(all.at(-1) ?? []), ...dots])));
  }

  function onPointer(event: PointerEvent<SVGSVGElement>) {
    const { currentTarget: square, pointerId, clientX, clientY } = event;
    const { left, top, width } = square.getBoundingClientRect();
    const at: [number, number] = [
      (2 * (clientX - left)) / width - 1,
      1 - (2 * (clientY - top)) / width,
    ];
    if (event.type === "pointerdown") {
      square.setPointerCapture(pointerId);
      spray(at, true);
    } else if (square.hasPointerCapture(pointerId) && Math.max(...at.map(Math.abs)) <= 1) {
      if (Math.hypot(at[0] - x, at[1] - y) > SPRAY / 2) spray(at, false);
    }
  }

  function onKey(event: KeyboardEvent) {
    const move = ARROWS[event.key];
    if (move) setBrush([within(x + STEP * move[0]), within(y - STEP * move[1])]);
    else if (event.key === "Enter") spray([x, y], true);
    else return;
    event.preventDefault();
  }

  return (
    <Stack gap="sm">
      <Group gap={6}>
        <div role="radiogroup" aria-label="Class to paint" className={classes.swatches}>
          {COLOURS.map((one) => (
            <input
              key={one}
              type="radio"
              name="paint"
              aria-label={`Class ${one}`}
              checked={one === label}
              onChange={() => setLabel(one)}
              style={{ color: css(classColour(one)) }}
            />
          ))}
        </div>
        <Button
          variant="default"
          size="xs"
          ml="auto"
          disabled={!strokes.length}
          onClick={() => setStrokes((all) => all.slice(0, -1))}
        >
          Undo stroke
        </Button>
        <Button
          variant="default"
          size="xs"
          disabled={!strokes.length}
          onClick={() => setStrokes(() => [])}
        >
          Clear
        </Button>
      </Group>
      <svg
        className={classes.canvas}
        viewBox="-1 -1 2 2"
        {...drawable(
          "Canvas. Drag to paint, or move with the arrow keys and press Enter.",
          onPointer,
          onKey,
        )}
      >
        {COLOURS.map((one) => (
          <path
            key={one}
            stroke={css(classColour(one))}
            d={points.map(([a, b, own]) => (own === one ? `M${a} ${-b}h0` : "")).join("")}
          />
        ))}
        <circle cx={x} cy={-y} r={SPRAY} />
      </svg>
      <Refusal />
      <Group justify="space-between">
        <Text size="sm" c="dimmed" role="status">
          {points.length ? plural(points.length, "point") : "Drag to paint points"}
        </Text>
        <ActionButton action={() => keepPainting(points)} failure="The points can't be used">
          Use these points
        </ActionButton>
      </Group>
    </Stack>
  );
}
