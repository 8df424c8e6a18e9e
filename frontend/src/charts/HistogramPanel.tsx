import { NativeSelect } from "@mantine/core";
import { IconArrowsMaximize } from "@tabler/icons-react";
import { useEffect } from "react";
import { useSession } from "../session/store";
import { count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Panel } from "../ui/Panel";
import { Chart } from "./Chart";
import { followEarlierStep } from "./fetching";
import { histogramFigure } from "./histogramFigure";
import { Inspector } from "./Inspector";
import { earlierStep, shownHistograms, useChartOptions, useHistory, useInspected } from "./store";

const KINDS = ["Weights", "Biases", "Gradients", "Activations"].map((label) => ({
  label,
  value: label.toLowerCase(),
}));

const NO_EXAMPLES = "This model came without its data, so it has none";

const watch = (changed: () => void) =>
  useHistory.subscribe(
    (now, before) => shownHistograms(now) !== shownHistograms(before) && changed(),
  );

export function HistogramPanel() {
  const kind = useChartOptions((options) => options.tensors);
  const [id, step] = [useSession(({ run }) => run?.id), useSession(earlierStep)];
  const shownStep = useHistory(({ rewound }) => rewound?.step);
  const opened = useSession(({ run }) => run?.step === run?.opened_at && !!run);
  useEffect(() => void followEarlierStep(), [id, step]);
  const actions = (
    <>
      <NativeSelect
        size="xs"
        variant="filled"
        styles={{ input: { height: 26, minHeight: 0, lineHeight: 1.4 } }}
        aria-label="Histograms of"
        data={KINDS}
        value={kind}
        onChange={({ target }) =>
          useChartOptions.setState({ tensors: target.value as typeof kind })
        }
      />
      <IconButton
        label="Measure the layers"
        icon={IconArrowsMaximize}
        onClick={() => useInspected.setState({ layer: "1" })}
      />
    </>
  );
  const note = shownStep === undefined ? "one for each layer" : `at step ${count(shownStep)}`;
  return (
    <Panel title="Histograms" help="histograms" note={note} actions={actions}>
      <Chart
        watch={watch}
        figure={(frame) => {
          const tensors = shownHistograms(useHistory.getState())?.tensors;
          const figure = histogramFigure(tensors, kind, frame);
          return opened && !tensors ? { ...figure, empty: NO_EXAMPLES } : figure;
        }}
      />
      <Inspector />
    </Panel>
  );
}
