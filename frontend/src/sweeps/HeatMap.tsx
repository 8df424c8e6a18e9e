import { scoreWording } from "../compare/lines";
import { focusing } from "../compare/Overlay";
import { css, mix, type Scheme, useScheme, ZERO } from "../theme/colours";
import { linkToArm } from "./ArmTable";
import { type Dimension, type MapProps, merits } from "./dimensions";
import classes from "./sweeps.module.css";
import { scoreOf } from "./useSweep";

const shade = (merit: number, scheme: Scheme) =>
  css(mix(ZERO[scheme], scheme === "dark" ? [87, 70, 217] : [160, 149, 250], merit));

export function HeatMap({
  across,
  down,
  ...props
}: MapProps & { across: Dimension; down: Dimension }) {
  const { sweep, measure, onFocus } = props;
  const scheme = useScheme();
  const { title, format } = scoreWording(measure, sweep.metric);
  const merit = merits(props);
  function cell(row: number, column: number) {
    const index = down.of.findIndex((at, i) => at === row && across.of[i] === column);
    const arm = sweep.arms[index];
    if (!arm) return null;
    const { mean, verdict } = scoreOf(arm, measure);
    return (
      <a
        href={linkToArm(arm)}
        title={`Open ${arm.label} in the playground`}
        data-verdict={verdict}
        style={{ background: shade(merit[index] ?? 0, scheme) }}
        {...focusing(index, onFocus)}
      >
        {arm.diverged ? "diverged" : format(mean)}
      </a>
    );
  }
  return (
    <table className={classes.heat} aria-label={`Heat map of ${title}`}>
      <caption>
        <b>{down.title}</b> down, <b>{across.title}</b> across
      </caption>
      <thead>
        <tr>
          <td />
          {across.ticks.map(({ text }, i) => (
            <th key={i}>{text}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {down.ticks.map(({ text }, row) => (
          <tr key={row}>
            <th scope="row">{text}</th>
            {across.ticks.map((_, column) => (
              <td key={column}>{cell(row, column)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
