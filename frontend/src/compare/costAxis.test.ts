import { expect, test } from "vitest";
import { spanDecades } from "./costAxis";
import type { Line } from "./lines";

const peaking = (...peaks: number[]) => peaks.map((peak) => ({ value: [peak, null] }) as Line);

test("one cost far above the others calls for a log scale", () => {
  expect(spanDecades(peaking(2, 2.5, 400))).toBe(true);
  expect(spanDecades(peaking(2, 2.5, 40))).toBe(false);
  expect(spanDecades([])).toBe(false);
});
