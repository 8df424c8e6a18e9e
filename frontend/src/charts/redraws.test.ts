import { expect, test, vi } from "vitest";
import { requestRedraw, restAgain, skipRest } from "./redraws";

let frames: FrameRequestCallback[] = [];
let now = 0;
vi.stubGlobal("requestAnimationFrame", (callback: FrameRequestCallback) => frames.push(callback));

function frame() {
  const due = frames;
  frames = [];
  now += 1000 / 60;
  due.forEach((callback) => callback(now));
}

test("a minute's updates to a hidden tab, which gets no frames, make one redraw", () => {
  const draw = vi.fn();
  for (let update = 0; update < 3600; update++) requestRedraw(draw);
  for (let i = 0; i < 60; i++) frame();
  expect(draw).toHaveBeenCalledOnce();
  expect(frames).toEqual([]);
});

test("three busy charts are drawn one to a frame, each at least 8 times a second", () => {
  const drawnAt: number[] = [];
  const charts = [1, 2, 3].map(() => vi.fn(() => void drawnAt.push(now)));
  for (let i = 0; i < 60; i++) {
    charts.forEach(requestRedraw);
    frame();
  }
  expect(new Set(drawnAt).size).toBe(drawnAt.length);
  for (const chart of charts) expect(chart.mock.calls.length).toBeGreaterThanOrEqual(8);
  expect(drawnAt.length).toBeLessThan(40); // the other frames are left for input and pictures
});

test("a chart that skips its rest is drawn again in the very next frame", () => {
  for (let i = 0; i < 60; i++) frame();
  const draw = vi.fn((): void => skipRest(draw));
  for (let i = 0; i < 2; i++) {
    requestRedraw(draw);
    frame();
  }
  expect(draw).toHaveBeenCalledTimes(2);
});

test("after a click, a chart leaves some frames free, unless it has yet to be drawn", () => {
  const [drawn, fresh] = [vi.fn(), vi.fn()];
  requestRedraw(drawn);
  for (let i = 0; i < 60; i++) frame();
  for (const chart of [drawn, fresh]) {
    restAgain(chart, now);
    requestRedraw(chart);
  }
  for (let i = 0; i < 4; i++) frame();
  expect([drawn.mock.calls.length, fresh.mock.calls.length]).toEqual([1, 1]);
  for (let i = 0; i < 4; i++) frame();
  expect(drawn).toHaveBeenCalledTimes(2);
});
