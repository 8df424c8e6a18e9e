/** Examples that a net has made or was given: as points, pictures or rows of a table. */
import { type CSSProperties, memo, type ReactNode } from "react";
import type { Wire } from "../api/types";
import { css, NEGATIVE, POSITIVE } from "../theme/colours";
import { brief, words } from "../ui/format";
import classes from "./Examples.module.css";
import { Picture } from "./Picture";
import { indices } from "./pixels";
import { AXES, Plot, type Range } from "./Plot";
import { usePreview } from "./useView";
import keys from "./views.module.css";

export type Examples = Wire["Examples"];
export type Point = number[];

/** As on a discriminator's heat map. */
export const [REAL, MADE] = [css(POSITIVE), css(NEGATIVE)];
export const INK = "var(--mantine-color-text)";

export const countOf = ({ points, pictures, rows }: Examples) =>
  points?.length ?? pictures?.count ?? rows?.length ?? 0;

export const cell = (value: string | number) => (typeof value === "number" ? brief(value) : value);

export const Key = ({ colour, children }: { colour: string; children: ReactNode }) => (
  <span className={keys.key}>
    <i style={{ background: colour }} />
    {children}
  </span>
);

/** From 0 to 200 across a plot. What a sick net puts far outside is drawn just out of sight. */
function placed([x = 0, y = 0]: Point, [low, high]: Range): [number, number] {
  const along = (value: number) =>
    Math.min(400, Math.max(-200, (200 * (value - low)) / (high - low)));
  return [along(x), 200 - along(y)];
}

const written = (place: number[]) => place.map((one) => one.toFixed(1)).join(" ");

interface DotsProps {
  points: Point[];
  range: Range;
  colour: string;
  size?: number;
  opacity?: number;
}

/** One path for them all, as there are hundreds and they move at every step. */
export const Dots = memo(function Dots({ points, range, colour, size = 2.6, opacity }: DotsProps) {
  const d = points.map((point) => `M${written(placed(point, range))}h0`).join("");
  return (
    <svg viewBox="0 0 200 200" strokeLinecap="round" opacity={opacity}>
      <path d={d} stroke="var(--panel)" strokeWidth={size + 0.7} />
      <path d={d} stroke={colour} strokeWidth={size} />
    </svg>
  );
});

interface LinksProps {
  from: Point[];
  to: Point[];
  range: Range;
  heads?: boolean;
}

/** A line from each point to its partner. */
export function Links({ from, to, range, heads }: LinksProps) {
  const lines = from.map((point, i) => {
    const [[x0, y0], [x, y]] = [placed(point, range), placed(to[i] ?? point, range)];
    const [angle, barb] = [
      Math.atan2(y - y0, x - x0),
      Math.min(2.6, Math.hypot(x - x0, y - y0) / 2),
    ];
    const tip = (turn: number) =>
      written([x - barb * Math.cos(angle + turn), y - barb * Math.sin(angle + turn)]);
    const head = heads ? `M${tip(0.5)}L${written([x, y])}L${tip(-0.5)}` : "";
    return `M${written([x0, y0])}L${written([x, y])}${head}`;
  });
  return (
    <svg viewBox="0 0 200 200" fill="none" stroke={INK} strokeWidth={0.45} opacity={0.55}>
      <path d={lines.join("")} />
    </svg>
  );
}

/** Vectors as arrows, all scaled alike so that the longer ones reach across `share` of the plot. */
export function Arrows(props: { at: Point[]; vectors: Point[]; range: Range; share: number }) {
  const { at, vectors, range, share } = props;
  const lengths = vectors.map((vector) => Math.hypot(...vector));
  const long = lengths.toSorted((a, b) => a - b)[Math.floor(0.8 * lengths.length)] ?? 0;
  const to = at.map(([x = 0, y = 0], i) => {
    const [dx = 0, dy = 0] = vectors[i] ?? [];
    const times = (share * (range[1] - range[0])) / (Math.max(long, lengths[i] ?? 0) || 1);
    return [x + times * dx, y + times * dy];
  });
  return <Links from={at} to={to} range={range} heads />;
}

interface PlaneProps {
  label: string;
  /** Left out, that of the data. */
  radius?: number | null;
  /** Of the training points. They are left out at 0. */
  opacity?: number;
  ground?: ReactNode;
  children: (range: Range) => ReactNode;
}

/** The plane of a 2-D set, with its training points. */
export function DataPlane({ label, radius, opacity = 1, ground, children }: PlaneProps) {
  const scatter = usePreview()?.points;
  const reach = radius ?? scatter?.radius ?? 1;
  return (
    <Plot range={[-reach, reach]} names={AXES} label={label}>
      {ground}
      {scatter && opacity > 0 && <Training dots={scatter.train} {...{ reach, opacity }} />}
      {children([-reach, reach])}
    </Plot>
  );
}

const Training = memo(function Training(props: {
  dots: Wire["Dots"];
  reach: number;
  opacity: number;
}) {
  const { dots, reach, opacity } = props;
  const points = dots.x.map((x, i) => [x, dots.y[i] ?? 0]);
  return <Dots points={points} range={[-reach, reach]} colour={REAL} opacity={opacity} />;
});

interface SheetProps {
  /** The examples that have the same place in each belong together. */
  sets: [name: string, examples: Examples][];
  /** A few characters on each such group. */
  notes?: string[];
  /** What those say, where a table has a column for them. */
  heading?: string;
  /** How many groups of pictures stand side by side. */
  across: number;
  label: string;
}

/** Pictures in a grid, or rows in a table. */
export function Sheet({ sets, notes, heading, across, label }: SheetProps) {
  const first = sets[0]?.[1];
  if (!first) return null;
  const places = indices(countOf(first));
  if (first.pictures) {
    return (
      <div
        className={classes.sheet}
        style={
          {
            gridTemplateColumns: `repeat(${across}, minmax(0, 1fr))`,
            "--across": across * sets.length,
            "--together": sets.length,
            "--down": Math.ceil(places.length / across),
            "--note": notes ? "14px" : "0px",
          } as CSSProperties
        }
        data-groups={sets.length > 1 || undefined}
        role="img"
        aria-label={label}
      >
        {places.map((i) => (
          <div key={i}>
            {sets.map(
              ([name, { pictures }]) => pictures && <Picture key={name} of={pictures} index={i} />,
            )}
            {notes && <small>{notes[i]}</small>}
          </div>
        ))}
      </div>
    );
  }
  const named = sets.length > 1 || !!notes;
  return (
    <div className={classes.rows} tabIndex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {named && <td />}
            {heading && <th scope="col">{heading}</th>}
            {first.columns.map((name) => (
              <th key={name} scope="col" title={name}>
                {words(name)}
              </th>
            ))}
          </tr>
        </thead>
        {places.map((i) => (
          <tbody key={i}>
            {sets.map(([name, { rows }], set) => (
              <tr key={name}>
                {named && <th scope="row">{name || notes?.[i]}</th>}
                {heading && <td>{set > 0 && <b>{notes?.[i]}</b>}</td>}
                {rows?.[i]?.map((value, column) => (
                  <td key={column}>{cell(value)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        ))}
      </table>
    </div>
  );
}
