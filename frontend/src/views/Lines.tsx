/** Curves over a plot's axes, and their key. */
import { brief } from "../ui/format";
import { Plot, type Range } from "./Plot";
import classes from "./views.module.css";

export interface Line {
  name: string;
  colour: string;
  points: [x: number, y: number][];
  dashed?: boolean;
  filled?: boolean;
}

interface Props {
  lines: Line[];
  across: Range;
  up: Range;
  names: [string, string];
  label: string;
  mark?: (height: number) => string;
}

const share = (value: number, [low, high]: Range) =>
  Math.min(200, Math.max(-100, (100 * (value - low)) / (high - low || 1)));

export function Lines({ lines, across, up, names, label, mark = brief }: Props) {
  return (
    <Plot range={across} rise={{ range: up, mark }} names={names} label={label}>
      <svg viewBox="0 0 100 100" width="100%" height="100%" preserveAspectRatio="none">
        {lines.map(({ name, colour, points, dashed, filled }) => (
          <polyline
            key={name}
            points={points.map(([x, y]) => [share(x, across), 100 - share(y, up)]).join(" ")}
            fill={filled ? colour : "none"}
            fillOpacity={0.3}
            stroke={colour}
            strokeWidth={dashed || filled ? 1.2 : 1.8}
            strokeDasharray={dashed ? "3 3" : undefined}
            strokeLinejoin="round"
            vectorEffect="non-scaling-stroke"
          />
        ))}
      </svg>
    </Plot>
  );
}

export function LineKey({ lines }: { lines: Line[] }) {
  return (
    <span className={classes.keys}>
      {lines.map(({ name, colour }) => (
        <span key={name} className={classes.key}>
          <i style={{ background: colour }} />
          {name}
        </span>
      ))}
    </span>
  );
}
