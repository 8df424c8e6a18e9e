import { Button, NativeSelect, Popover, RangeSlider, Stack, Switch, Text } from "@mantine/core";
import { IconAdjustmentsHorizontal } from "@tabler/icons-react";
import { useState } from "react";
import { useSession } from "../session/store";
import { count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { isLog, wholeRange } from "./curveFigure";
import { zoomTo } from "./fetching";
import { type Measure, useChartOptions, useHistory } from "./store";

const SMOOTHINGS = [0, 0.9, 0.98, 0.99, 0.999].map((beta) => ({
  value: String(beta),
  label: beta ? `β = ${beta}, over about ${count(1 / (1 - beta))} steps` : "None",
}));

export function CurveOptions({ measure, title }: { measure: Measure; title: string }) {
  const { smoothing } = useChartOptions();
  const compared = useHistory(({ previous }) => !!previous);
  return (
    <Popover position="top-end" width={270} trapFocus returnFocus>
      <Popover.Target>
        <IconButton label={`${title} chart options`} icon={IconAdjustmentsHorizontal} />
      </Popover.Target>
      <Popover.Dropdown>
        <Stack gap="sm">
          <LogScale measure={measure} />
          <NativeSelect
            size="xs"
            label="Smoothing"
            data={SMOOTHINGS}
            value={smoothing}
            onChange={({ target }) => useChartOptions.setState({ smoothing: Number(target.value) })}
          />
          <Zoom />
          {compared && (
            <Button
              size="xs"
              variant="default"
              onClick={() => useSession.setState({ previous: null })}
            >
              Hide the previous run
            </Button>
          )}
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}

function LogScale({ measure }: { measure: Measure }) {
  const { log } = useChartOptions();
  return (
    <Switch
      size="xs"
      label="Log scale"
      checked={isLog(measure)}
      onChange={({ target }) =>
        useChartOptions.setState({ log: { ...log, [measure]: target.checked } })
      }
    />
  );
}

/** Zooming for a keyboard or a finger. */
function Zoom() {
  const [whole] = useState(wholeRange);
  const zoom = useHistory((history) => history.zoom);
  const notch = Math.ceil(whole[1] / 50);
  return (
    <div>
      <Text size="xs" fw={500} mb={6}>
        Zoom, or drag across the chart
      </Text>
      <RangeSlider
        size="sm"
        max={whole[1]}
        step={notch}
        minRange={notch}
        label={count}
        thumbFromLabel="From step"
        thumbToLabel="To step"
        defaultValue={zoom ?? whole}
        onChangeEnd={(range) => void zoomTo(range)}
      />
    </div>
  );
}
