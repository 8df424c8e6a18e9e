import { NativeSelect } from "@mantine/core";
import type { Histogram } from "../api/types";
import { Panel } from "../ui/Panel";
import { Chart } from "./Chart";
import { histogramFigure } from "./histogramFigure";
import { useChartOptions, useHistory } from "./store";

const KINDS: { value: Histogram["kind"]; label: string }[] = [
  { value: "weights", label: "Weights" },
  { value: "biases", label: "Biases" },
  { value: "gradients", label: "Gradients" },
  { value: "activations", label: "Activations" },
];

const watch = (changed: () => void) =>
  useHistory.subscribe((now, before) => now.histograms !== before.histograms && changed());

export function HistogramPanel() {
  const kind = useChartOptions((options) => options.tensors);
  const choice = (
    <NativeSelect
      size="xs"
      variant="filled"
      aria-label="Histograms of"
      data={KINDS}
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
