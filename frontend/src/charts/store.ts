/** What the charts show. They watch these stores directly: React never renders for a new point. */
import { create } from "zustand";
import type { Histogram, Wire } from "../api/types";
import type { Session } from "../session/store";
import { keptStore } from "../ui/kept";
import { type Curves, emptyCurves, type Range } from "./curves";

interface History {
  curves: Curves;
  /** Goes up whenever `curves` has grown in place. */
  version: number;
  histograms: Wire["Histograms"] | null;
  /** Those of `earlierStep`. */
  rewound: Wire["Histograms"] | null;
  previous: Curves | null;
  /** The steps in view on every curve, and those steps in finer detail. */
  zoom: Range | null;
  detail: Curves | null;
}

const blank = () => ({
  curves: emptyCurves(),
  histograms: null,
  rewound: null,
  zoom: null,
  detail: null,
});

export const useHistory = create<History>(() => ({ ...blank(), version: 0, previous: null }));

export const clearHistory = () => useHistory.setState(blank());

/** The earlier step whose net is on show: where the timeline is, or the one that early stopping kept. */
export const earlierStep = ({ run, viewedStep }: Session) => viewedStep ?? run?.kept_step ?? null;

export const shownHistograms = ({ rewound, histograms }: History) => rewound ?? histograms;

/** The layer whose measurements are open, by the name that the server gives it. */
export const useInspected = create<{ layer: string | null }>(() => ({ layer: null }));

export type Measure = "cost" | "accuracy" | "learning_rate";

interface ChartOptions {
  smoothing: number;
  log: Partial<Record<Measure, boolean>>;
  second: Exclude<Measure, "cost">;
  tensors: Histogram["kind"];
}

export const useChartOptions = keptStore<ChartOptions>("charts", {
  smoothing: 0.9,
  log: {},
  second: "accuracy",
  tensors: "weights",
});
