/** A grid of costs as a contour map. */
import { mix, type Rgb, type Scheme } from "../theme/colours";

const BANDS = 14;
const FLOOR = 0.004; // of the range: bands are even in the logarithm down to about here

/** From the lowest cost to the highest. Muted, so that the paths stand out. */
export const SHADES: Record<Scheme, [Rgb, Rgb]> = {
  light: [
    [252, 252, 255],
    [160, 158, 200],
  ],
  dark: [
    [17, 17, 25],
    [88, 86, 130],
  ],
};

export function extremes(cost: number[][]): [number, number] {
  const all = cost.flat();
  return [Math.min(...all), Math.max(...all)];
}

/** Catmull–Rom, which follows a bowl exactly where straight lines would give it corners. */
function between(values: number[], at: number): number {
  const i = Math.min(Math.floor(at), values.length - 2);
  const t = at - i;
  const [b, c] = [values[i] as number, values[i + 1] as number];
  const [a, d] = [values[i - 1] ?? 2 * b - c, values[i + 2] ?? 2 * c - b];
  return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

/** RGBA pixels of a square, with the grid's first row at the bottom. */
export function relief(cost: number[][], size: number, scheme: Scheme): ImageData {
  const [low, high] = extremes(cost);
  const scale = (cost.length - 1) / (size - 1);
  const shades = Array.from({ length: BANDS }, (_, band) => [
    ...mix(...SHADES[scheme], band / (BANDS - 1)),
    255,
  ]);
  const image = new ImageData(size, size);
  for (let x = 0; x < size; x++) {
    const column = cost.map((row) => between(row, x * scale));
    for (let y = 0; y < size; y++) {
      const share = Math.max(0, (between(column, y * scale) - low) / (high - low || 1));
      const band = Math.floor((BANDS * Math.log1p(share / FLOOR)) / Math.log1p(1 / FLOOR));
      image.data.set(
        shades[Math.min(band, BANDS - 1)] as number[],
        4 * (x + size * (size - 1 - y)),
      );
    }
  }
  return image;
}
