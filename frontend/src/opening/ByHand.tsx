/** One neuron's line, to be dragged through the points, and its loss. */
import { Progress } from "@mantine/core";
import { type KeyboardEvent, type PointerEvent, useId, useMemo, useState } from "react";
import type { Wire } from "../api/types";
import { css, diverging, useScheme } from "../theme/colours";
import { count, figure, minus } from "../ui/format";
import { Panel } from "../ui/Panel";
import { Frame } from "../views/Frame";
import { GROUND_STRENGTH, Points } from "../views/Plane";
import { AXES, Plot } from "../views/Plot";
import { usePreview } from "../views/useView";
import classes from "./Introduction.module.css";
import { type Line, type Neuron, neuronOf, type Point, score, STEEPNESS } from "./line";
import { GOOD_LOSS } from "./stages";

const START: Line = [
  [0.7, 0.55],
  [-0.7, -0.3],
];
const ARROWS: Record<string, Point> = {
  ArrowLeft: [-0.1, 0],
  ArrowRight: [0.1, 0],
  ArrowUp: [0, 0.1],
  ArrowDown: [0, -0.1],
};
const REACH = 0.92; // of the plot's radius, so that a handle stays in sight
const SUMS = [-5, -3, -2, -1, 0, 1, 2, 3, 5]; // at which the ground's colour is worked out

const NO_POINTS = { x: [], y: [], target: [] };
const MOSTLY = 0.75;
const HOW = "Drag a handle, or reach it with Tab and use the arrow keys.";
const REVERSED = "The colours are the wrong way round. Let the handles change places.";

const twoPlaces = (value: number) => minus(value.toFixed(2));
const term = (value: number) => `${value < 0 ? "−" : "+"} ${Math.abs(value).toFixed(2)}`;

export function ByHand({ onLoss }: { onLoss: (loss: number) => void }) {
  const points = usePreview()?.points;
  const [line, setLine] = useState(START);
  const neuron = neuronOf(line);
  const now = points && score(neuron, points.train);
  const [w1, w2] = neuron.weights;
  const reversed = !!now && now.wrong > MOSTLY * points.train.x.length;

  function move(end: number, to: Point) {
    if (!points) return;
    const most = REACH * points.radius;
    const next = line.with(end, to.map((at) => Math.max(-most, Math.min(most, at))) as Point);
    setLine(next as Line);
    onLoss(score(neuronOf(next as Line), points.train).loss);
  }

  return (
    <>
      <div className={classes.net}>
        <Panel title="Your line" note={<b className={classes.beside}>loss {figure(now?.loss)}</b>}>
          <Frame caption={reversed ? <b>{REVERSED}</b> : HOW}>
            {points && <Drawing {...{ points, line, neuron, move }} />}
          </Frame>
        </Panel>
      </div>
      <div className={classes.result}>
        <Panel title="Loss">
          <div className={classes.readout}>
            <output className={classes.loss} aria-label="Your loss">
              {figure(now?.loss)}
            </output>
            <Progress
              aria-label="Size of the loss"
              value={100 * Math.tanh(now?.loss ?? 0)}
              color={now && now.loss < GOOD_LOSS ? "green" : "var(--accent)"}
              transitionDuration={0}
            />
            <p>
              Points on the wrong side: <b>{now && count(now.wrong)}</b> of{" "}
              {points && count(points.train.x.length)}
            </p>
            <p className={classes.aside}>
              A point adds much to the loss if it is far on the wrong side, and a little if it is
              right but near the line.
            </p>
            <p className={classes.aside}>Your line is this sum of a point’s position:</p>
            <p className={classes.sum}>
              <b>{twoPlaces(w1)}</b> x₁ <b>{term(w2)}</b> x₂ <b>{term(neuron.bias)}</b>
            </p>
            <p>
              Where the sum is above 0, the neuron guesses orange. The first two numbers are its{" "}
              <b>weights</b>, and the last is its <b>bias</b>.
            </p>
          </div>
        </Panel>
      </div>
    </>
  );
}

interface DrawingProps {
  points: Wire["Scatter"];
  line: Line;
  neuron: Neuron;
  move: (end: number, to: Point) => void;
}

function Drawing({ points, line, neuron, move }: DrawingProps) {
  const { radius } = points;
  const training = useMemo(() => ({ ...points, validation: NO_POINTS }), [points]);

  function drag(end: number, { currentTarget: handle, pointerId, clientX, clientY }: PointerEvent) {
    const area = handle.parentElement?.getBoundingClientRect();
    if (!area || !handle.hasPointerCapture(pointerId)) return;
    const [across, down] = [(clientX - area.x) / area.width, (clientY - area.y) / area.height];
    move(end, [radius * (2 * across - 1), radius * (1 - 2 * down)]);
  }

  function nudge(end: number, [x, y]: Point, event: KeyboardEvent) {
    const by = ARROWS[event.key];
    if (!by) return;
    event.preventDefault();
    move(end, [x + by[0], y + by[1]]);
  }

  return (
    <Plot range={[-radius, radius]} names={AXES} label="Two clouds of points" interactive>
      <Ground through={line[0]} {...{ neuron, radius }} />
      <Points scatter={training} />
      {line.map(([x, y], end) => (
        <button
          key={end}
          type="button"
          className={classes.handle}
          style={{ left: `${50 + (50 * x) / radius}%`, top: `${50 - (50 * y) / radius}%` }}
          aria-label={`Handle ${end + 1}, at ${twoPlaces(x)}, ${twoPlaces(y)}. Arrow keys move it`}
          onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
          onPointerMove={(event) => drag(end, event)}
          onKeyDown={(event) => nudge(end, [x, y], event)}
        />
      ))}
    </Plot>
  );
}

/** The line, and the neuron's output on either side of it. */
function Ground({ through, neuron, radius }: { through: Point; neuron: Neuron; radius: number }) {
  const [id, scheme] = [useId(), useScheme()];
  const [w1, w2] = neuron.weights;
  const turn = (Math.atan2(w2, w1) * 180) / Math.PI;
  const [far, most] = [4 * radius, Math.max(...SUMS)];
  return (
    <svg viewBox={`${-radius} ${-radius} ${2 * radius} ${2 * radius}`} aria-hidden>
      <linearGradient
        id={id}
        gradientUnits="userSpaceOnUse"
        x1={-most / STEEPNESS}
        x2={most / STEEPNESS}
      >
        {SUMS.map((sum) => (
          <stop
            key={sum}
            offset={(sum + most) / (2 * most)}
            stopColor={css(diverging(GROUND_STRENGTH[scheme] * Math.tanh(sum / 2), scheme))}
          />
        ))}
      </linearGradient>
      <g transform={`scale(1 -1) translate(${through.join(" ")}) rotate(${turn})`}>
        <rect x={-far} y={-far} width={2 * far} height={2 * far} fill={`url(#${id})`} />
        <path
          d={`M0 ${-far}V${far}`}
          stroke="var(--accent)"
          strokeWidth={3}
          vectorEffect="non-scaling-stroke"
        />
      </g>
    </svg>
  );
}
