import { useReducedMotion } from "@mantine/hooks";
import { useEffect, useRef, useState } from "react";
import type { Wire } from "../api/types";
import { classColour, css, useScheme } from "../theme/colours";
import { brief, count, figure } from "../ui/format";
import { extremes, relief, SHADES } from "./relief";
import classes from "./surface.module.css";

const PIXELS = 720;
const RACE_MS = 5000;
const COLOURS = [0, 1, 2, 4, 5, 6].map((index) => css(classColour(index))); // none of them grey

/** How far a race has been played, from 0 to 1. A lone path is shown whole. */
function usePlayback(surface: Wire["Surface"]): number {
  const still = useReducedMotion(false, { getInitialValueInEffect: false });
  const [played, setPlayed] = useState({ surface, share: 0 });
  const moving = !still && surface.trails.length > 1;
  useEffect(() => {
    if (!moving) return;
    const began = performance.now();
    let frame = requestAnimationFrame(function advance() {
      const share = Math.min((performance.now() - began) / RACE_MS, 1);
      setPlayed({ surface, share: share ** 2 }); // slowly at first, where most happens
      if (share < 1) frame = requestAnimationFrame(advance);
    });
    return () => cancelAnimationFrame(frame);
  }, [surface, moving]);
  return !moving ? 1 : played.surface === surface ? played.share : 0;
}

const ends = (values: number[]) => [values[0], values.at(-1)] as [number, number];

function placer(values: number[]) {
  const [from, to] = ends(values);
  return (value: number) => (100 * (value - from)) / (to - from);
}

function Axis({
  title,
  values,
  className,
}: {
  title?: string;
  values: number[];
  className?: string;
}) {
  const [from, to] = ends(values).map(brief);
  return (
    <div className={className}>
      <span>{from}</span>
      <span>{title}</span>
      <span>{to}</span>
    </div>
  );
}

/** The surface from above, with each path on it. */
export function Contours({ surface }: { surface: Wire["Surface"] }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const scheme = useScheme();
  useEffect(() => {
    canvas.current?.getContext("2d")?.putImageData(relief(surface.cost, PIXELS, scheme), 0, 0);
  }, [surface, scheme]);

  const now = usePlayback(surface) * Math.max(...surface.trails.flatMap(({ step }) => step));
  const [across, up] = [placer(surface.x), placer(surface.y)];
  const trails = surface.trails.map((trail, place) => {
    const reached = trail.step.findLastIndex((step) => step <= now);
    const points = trail.x
      .slice(0, reached + 1)
      .map((x, i) => [across(x), 100 - up(trail.y[i] as number)] as const);
    const gone = trail.escaped && reached === trail.step.length - 1;
    const [cost, step] = [figure(trail.cost[reached]), count(trail.step[reached] ?? 0)];
    const state = gone ? `exploded after step ${step}` : `${cost} at step ${step}`;
    return { name: trail.name, colour: COLOURS[place], points, state };
  });
  const [low, high] = extremes(surface.cost).map(figure);
  const [startX, startY] = trails[0]?.points[0] ?? [0, 0];
  const shades = SHADES[scheme].map((shade) => css(shade)).join();

  return (
    <div className={classes.map}>
      <Axis className={classes.yAxis} title={surface.axes[1]} values={surface.y} />
      <div className={classes.ground} role="img" aria-label={`Costs from ${low} to ${high}`}>
        <canvas ref={canvas} width={PIXELS} height={PIXELS} />
        <svg viewBox="0 0 100 100">
          {trails.map(({ colour, points }, place) => (
            <g key={place} color={colour}>
              <polyline points={points.join(" ")} />
              {points.map(([x, y], i) => (
                <circle key={i} cx={x} cy={y} r={i === points.length - 1 ? 1.2 : 0.45} />
              ))}
            </g>
          ))}
          <circle className={classes.start} cx={startX} cy={startY} r={1.1} />
          <text x={startX - 2.2} y={startY + 0.9}>
            start
          </text>
        </svg>
      </div>
      <Axis className={classes.xAxis} title={surface.axes[0]} values={surface.x} />
      <ul className={classes.legend} aria-label="Paths">
        <li>
          Cost {low}
          <i className={classes.ramp} style={{ background: `linear-gradient(90deg, ${shades})` }} />
          {high}
        </li>
        {trails.map(({ name, colour, state }, place) => (
          <li key={place}>
            <i style={{ background: colour }} />
            <b>{name}</b> {state}
          </li>
        ))}
      </ul>
    </div>
  );
}
