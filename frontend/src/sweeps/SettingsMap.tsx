import { Chart } from "../charts/Chart";
import { type MapProps, variedSettings } from "./dimensions";
import { HeatMap } from "./HeatMap";
import { parallel, profile } from "./scoreFigures";
import classes from "./sweeps.module.css";

const MOST_CELLS_ACROSS = 8;

/** The final score against the settings, in the form that suits how many were varied. */
export function SettingsMap(props: MapProps) {
  const dimensions = variedSettings(props.sweep);
  if (!dimensions.length) return null;
  const [across, down] = dimensions.toSorted((a, b) => a.ticks.length - b.ticks.length);
  const isGrid =
    dimensions.length === 2 &&
    across &&
    down &&
    across.ticks.length <= MOST_CELLS_ACROSS &&
    across.ticks.length * down.ticks.length === props.sweep.arms.length;
  const figure = dimensions.length === 1 ? profile : parallel;
  return (
    <div className={classes.map}>
      {isGrid ? (
        <HeatMap {...props} across={across} down={down} />
      ) : (
        <Chart figure={(frame) => figure(props, dimensions, frame)} />
      )}
    </div>
  );
}
