import { NativeSelect } from "@mantine/core";
import { useShallow } from "zustand/shallow";
import type { Histogram } from "../api/types";
import { Panel } from "../ui/Panel";
import { Chart } from "./Chart";
import { histogramFigure } from "./histogramFigure";
import { useChartOptions, useHistory } from "./store";

/** Weights, and whatever else the run has histograms of. */
const kindsIn = (tensors: Histogram[] = []) => [
  ...new Set(["weights", ...tensors.map(({ kind }) => kind)]),
];

const watch = (changed: () => void) =>
  useHistory.subscribe((now, before) => now.histograms !== before.histograms && changed());

export function HistogramPanel() {
  const kind = useChartOptions((options) => options.tensors);
  const kinds = useHistory(useShallow(({ histograms }) => kindsIn(histograms?.tensors)));
  const choice = (
    <NativeSelect
      size="xs"
      variant="filled"
      styles={{ input: { height: 26, minHeight: 0, lineHeight: 1.4 } }}
      aria-label="Histograms of"
      data={[...new Set([...kinds, kind])]}
      value={kind}
      onChange={({ target }) => useChartOptions.setState({ tensors: target.value as typeof kind })}
    />
  );
  return (
    <Panel title="Histograms" note="one for each layer" actions={choice}>
      <Chart
        watch={watch}
        figure={(frame) => histogramFigure(useHistory.getState().histograms?.tensors, kind, frame)}
      />
    </Panel>
  );
}
