import { expect, test, vi } from "vitest";
import type { Sweep } from "./useSweep";
import { sample } from "./verdict";

vi.mock("../api/client", () => ({})); // it needs a page

const stoppedAt = (...counts: number[]) =>
  ({ seeds: [...Array(10).keys()], arms: counts.map((finished) => ({ finished })) }) as Sweep;

test("a stopped sweep counts the seeds that finished", () => {
  expect(sample(stoppedAt(4, 4))).toBe("Scores are means over 4 seeds.");
  expect(sample(stoppedAt(4, 3))).toBe("Scores are means over 3 to 4 seeds.");
  expect(sample(stoppedAt(0, 0))).toBe("");
});
