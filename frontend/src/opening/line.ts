/** The neuron whose boundary is a line drawn by hand. Nothing is trained here. */
import type { Wire } from "../api/types";

export type Point = [x1: number, x2: number];
export type Line = [from: Point, to: Point];

/** The length of the weight vector, which a line leaves open: how soon the neuron becomes sure. */
export const STEEPNESS = 5;

export interface Neuron {
  weights: Point;
  bias: number;
}

/** It is positive on the line's left. */
export function neuronOf([[x, y], [toX, toY]]: Line): Neuron {
  const angle = Math.atan2(toY - y, toX - x);
  const weights: Point = [-STEEPNESS * Math.sin(angle), STEEPNESS * Math.cos(angle)];
  return { weights, bias: -(weights[0] * x + weights[1] * y) };
}

/** The mean cross-entropy, which is the engine's cost too, and the number of wrong guesses. */
export function score({ weights: [w1, w2], bias }: Neuron, { x, y, target }: Wire["Dots"]) {
  const margins = target.map(
    (label, i) => (label ? 1 : -1) * (w1 * (x[i] ?? 0) + w2 * (y[i] ?? 0) + bias),
  );
  const total = margins.reduce((sum, margin) => sum + Math.log1p(Math.exp(-margin)), 0);
  return { loss: total / margins.length, wrong: margins.filter((margin) => margin <= 0).length };
}
