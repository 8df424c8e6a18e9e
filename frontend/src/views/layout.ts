/** Places points on a plane so that their distances come close to the given ones. */
export type Point = [x: number, y: number];

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const ELBOW_ROOM = 0.25; // of the mean distance, so that pictures that are alike don't hide each other
const [FIRST_ROUNDS, ROUNDS] = [200, 40];

/** A spiral that mixes neighbours in the list, so that the start favours no grouping. */
const start = (count: number) =>
  Array.from({ length: count }, (_, i): Point => {
    const radius = Math.sqrt((i + 0.5) / count);
    return [radius * Math.cos(i * GOLDEN_ANGLE), radius * Math.sin(i * GOLDEN_ANGLE)];
  });

/**
 * Stress majorization: each point in turn goes to the mean of where the others want it, the near
 * ones counting most. Going on from the last layout keeps the map from turning or flipping.
 */
export function layOut(distances: number[][], last?: Point[]): Point[] {
  const mean = distances.flat().reduce((a, b) => a + b, 0) / distances.length ** 2 || 1;
  const warm = last?.length === distances.length;
  const points = warm ? [...last] : start(distances.length);
  for (let round = 0; round < (warm ? ROUNDS : FIRST_ROUNDS); round++) {
    points.forEach(([x, y], i) => {
      let [sumX, sumY, total] = [0, 0, 0];
      points.forEach(([otherX, otherY], j) => {
        if (i === j) return;
        const wanted = ELBOW_ROOM + (distances[i]?.[j] ?? 0) / mean;
        const stretch = wanted / (Math.hypot(x - otherX, y - otherY) || 1);
        const weight = 1 / wanted ** 2;
        sumX += weight * (otherX + stretch * (x - otherX));
        sumY += weight * (otherY + stretch * (y - otherY));
        total += weight;
      });
      if (total) points[i] = [sumX / total, sumY / total];
    });
  }
  return points;
}

/** Scaled alike both ways to lie from 0 to 1. */
export function fitted(points: Point[]): Point[] {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)];
  const span = (values: number[]) => Math.max(...values) - Math.min(...values);
  const middle = (values: number[]) => Math.min(...values) + span(values) / 2;
  const [size, centreX, centreY] = [Math.max(span(xs), span(ys)) || 1, middle(xs), middle(ys)];
  return points.map(([x, y]) => [0.5 + (x - centreX) / size, 0.5 + (y - centreY) / size]);
}
