/** Fitting the costs of several runs on one axis. */
import type { Line } from "./lines";

const MANY_LINES = 8;

const peak = ({ value }: Line) => Math.max(0, ...value.map(Number));

/** One run that blows up mustn't flatten all the others. */
export function ceiling(lines: Line[], log: boolean): number | undefined {
  const peaks = lines.map(peak).filter(Boolean);
  const typical = peaks.sort((a, b) => a - b)[(peaks.length - 1) >> 1];
  return typical && (log ? 1000 : 30) * typical;
}

/** Whether these costs are too far apart to be read on a linear scale. */
export function spanDecades(lines: Line[]): boolean {
  const top = ceiling(lines, false) ?? Infinity;
  return lines.length > MANY_LINES || lines.some((line) => peak(line) > top);
}
