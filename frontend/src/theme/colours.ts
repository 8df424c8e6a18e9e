/** The colours of data. Every picture and chart takes them from here. */
import { useComputedColorScheme } from "@mantine/core";

export type Scheme = "light" | "dark";
export type Rgb = readonly [number, number, number];

export const useScheme = (): Scheme =>
  useComputedColorScheme("light", { getInitialValueInEffect: false });

export const css = ([r, g, b]: Rgb, alpha = 1) => `rgba(${r}, ${g}, ${b}, ${alpha})`;

export function mix(from: Rgb, to: Rgb, share: number): Rgb {
  const channel = (i: 0 | 1 | 2) => Math.round(from[i] + (to[i] - from[i]) * share);
  return [channel(0), channel(1), channel(2)];
}

export const NEGATIVE: Rgb = [63, 144, 218];
export const POSITIVE: Rgb = [245, 147, 34];
export const ZERO: Record<Scheme, Rgb> = { light: [243, 243, 246], dark: [38, 39, 50] };

/** The one scale for signed values: blue at −1, the page's grey at 0, orange at +1. */
export const diverging = (value: number, scheme: Scheme): Rgb =>
  mix(ZERO[scheme], value < 0 ? NEGATIVE : POSITIVE, Math.min(1, Math.abs(value)));

// After Petroff's ten colours for colour-blind readers. The first two are the ends of the
// diverging scale, so that a binary net's output and its classes agree.
const CLASSES: Rgb[] = [
  NEGATIVE,
  POSITIVE,
  [189, 31, 1],
  [148, 164, 162],
  [131, 45, 182],
  [169, 107, 89],
  [146, 218, 221],
  [185, 172, 112],
  [113, 117, 129],
  [231, 99, 0],
];

export const classColour = (index: number): Rgb => CLASSES[index % CLASSES.length] ?? NEGATIVE;

/** For Plotly and canvases, which can't read CSS variables. */
export const INK: Record<
  Scheme,
  Record<"training" | "validation" | "text" | "grid" | "panel", Rgb>
> = {
  light: {
    training: [87, 70, 217],
    validation: [222, 120, 10],
    text: [96, 99, 117],
    grid: [235, 235, 241],
    panel: [255, 255, 255],
  },
  dark: {
    training: [158, 147, 250],
    validation: POSITIVE,
    text: [160, 163, 182],
    grid: [45, 46, 59],
    panel: [28, 29, 38],
  },
};
