/**
 * Takes turns between charts. A Plotly redraw costs about a frame however little changed, so one
 * chart is drawn per frame, and each no more often than the eye needs. A hidden tab gets no frames:
 * its requests collapse into one redraw for when it returns.
 */
const REST_MS = 90;

type Draw = () => void;

const waiting = new Set<Draw>(); // in the order that they asked
const restingSince = new WeakMap<Draw, number>();
let frameRequested = false;

export function requestRedraw(draw: Draw): void {
  waiting.add(draw);
  requestFrame();
}

/** Lets a chart's next redraw come with no rest before it. */
export function skipRest(draw: Draw): void {
  restingSince.delete(draw);
}

/** Starts a chart's rest again, so that the answer to a click is painted before it. */
export function restAgain(draw: Draw, now: number): void {
  if (restingSince.has(draw)) restingSince.set(draw, now);
}

export function cancelRedraw(draw: Draw): void {
  waiting.delete(draw);
}

function requestFrame(): void {
  if (frameRequested || !waiting.size) return;
  frameRequested = true;
  requestAnimationFrame(drawNext);
}

function drawNext(now: number): void {
  frameRequested = false;
  const next = [...waiting].find((draw) => now - (restingSince.get(draw) ?? -Infinity) >= REST_MS);
  if (next) {
    waiting.delete(next);
    restingSince.set(next, now);
  }
  requestFrame();
  next?.();
}
