/** A small emblem for each data set. They are drawings, so that no data need be loaded for them. */
import {
  type Icon,
  IconArrowsExchange,
  IconBinoculars,
  IconBrain,
  IconBrush,
  IconChartLine,
  IconFileText,
  IconPhoto,
  IconTable,
  IconFeather,
  IconHorse,
  IconId,
  IconLanguageHiragana,
  IconMasksTheater,
  IconMicroscope,
  IconPlus,
  IconMoodSmile,
  IconShirt,
  IconSignature,
  IconSortAscendingNumbers,
  IconSum,
  IconSun,
  IconThumbUp,
} from "@tabler/icons-react";
import type { ReactNode } from "react";
import { dataset } from "../api/catalogue";
import type { Dataset } from "../api/types";
import { css, NEGATIVE, POSITIVE } from "../theme/colours";

const [BLUE, ORANGE] = [css(NEGATIVE), css(POSITIVE)];

/** A shape in blue, and the same half a turn round in orange. */
const opposed = (path: string, width = 3) => (
  <g strokeWidth={width}>
    <path d={path} stroke={BLUE} />
    <path d={path} stroke={ORANGE} transform="rotate(180)" />
  </g>
);

const THREE = "M-6 -7c4 -5 13 -3 10 2c-1 2 -4 4 -6 4c9 -1 11 8 3 10c-3 1 -6 0 -8 -2";
const SEVEN = "M-7 -8c4 1 9 0 14 -1c-4 5 -7 11 -8 18";
const ZERO = "M2 -9c-9 0 -12 18 -3 18s11 -17 3 -18";
const FOUR = "M-3 -9l-4 11h14M4 -6l-2 15";

/** Rows of ink, from 0 to 9. */
const pixels = (rows: string[]) =>
  rows.flatMap((row, y) =>
    Array.from(row, (ink, x) => (
      <rect
        key={`${x} ${y}`}
        x={5 * x - 10}
        y={5 * y - 12.5}
        width={4.2}
        height={4.2}
        fill="currentColor"
        opacity={Number(ink) / 9}
      />
    )),
  );

const DRAWINGS: Record<string, ReactNode> = {
  spiral: opposed("M0 -2.5a5 5 0 0 1 0 10a10 10 0 0 1 0 -20", 2.6),
  circle: (
    <>
      <circle r={4.5} fill={BLUE} />
      <circle r={11} stroke={ORANGE} strokeWidth={3} />
    </>
  ),
  xor: (
    <g strokeWidth={6}>
      <path d="M4.5 -9h4.5v4.5h-4.5zM-9 4.5h4.5v4.5h-4.5z" stroke={BLUE} />
      <path d="M-9 -9h4.5v4.5h-4.5zM4.5 4.5h4.5v4.5h-4.5z" stroke={ORANGE} />
    </g>
  ),
  blobs: opposed("M6 -6h0", 13),
  ring: (
    <g strokeWidth={5}>
      {[0, 45, 90, 135].map((turn) => (
        <g key={turn} transform={`rotate(${turn})`}>
          <path d="M-10.5 0h0M10.5 0h0" stroke={turn % 90 ? ORANGE : BLUE} />
        </g>
      ))}
    </g>
  ),
  moons: opposed("M-12 1a8 8 0 0 1 16 0"),
  plane: (
    <g transform="rotate(-45)">
      {opposed("M-10 -4v8", 3.5)}
      <g opacity={0.5}>{opposed("M-3.5 -10v20", 3.5)}</g>
    </g>
  ),
  hills: opposed("M-12 0c3 14 9 14 12 0"),
  curve: <path d="M-12 5c3 -19 8 -19 12 -5s9 14 12 -5" strokeWidth={2.4} />,
  // Many digits, one digit, and a coarse one.
  mnist: (
    <g strokeWidth={3.6}>
      <path d={THREE} transform="translate(-7 -7.5) scale(0.52)" />
      <path d={SEVEN} transform="translate(7 -7.5) scale(0.52)" />
      <path d={ZERO} transform="translate(-7 7.5) scale(0.52)" />
      <path d={FOUR} transform="translate(7 7.5) scale(0.52)" />
    </g>
  ),
  "mnist-small": <path d={THREE} strokeWidth={2.6} />,
  digits: pixels(["2992", "9119", "9119", "9119", "2992"]),
};

const ICONS: Record<string, Icon> = {
  penguins: IconFeather,
  "breast-cancer": IconMicroscope,
  "fashion-mnist": IconShirt,
  "cifar-10": IconHorse,
  faces: IconMoodSmile,
  omniglot: IconLanguageHiragana,
  recall: IconBrain,
  adding: IconSum,
  lookahead: IconBinoculars,
  reverse: IconArrowsExchange,
  sort: IconSortAscendingNumbers,
  addition: IconPlus,
  sunspots: IconSun,
  "first-names": IconSignature,
  names: IconId,
  shakespeare: IconMasksTheater,
  sentiment: IconThumbUp,
};

const KINDS: Record<Dataset["kind"], Icon> = {
  points: IconBrush,
  table: IconTable,
  image: IconPhoto,
  sequence: IconChartLine,
  text: IconFileText,
};

export function Thumbnail({ id }: { id: string }) {
  const Glyph = ICONS[id] ?? KINDS[dataset(id)?.kind ?? "table"];
  if (!DRAWINGS[id]) return <Glyph size={21} stroke={1.7} aria-hidden />;
  return (
    <svg
      viewBox="-16 -16 32 32"
      width={29}
      height={29}
      fill="none"
      stroke="currentColor"
      strokeWidth={0}
      strokeLinecap="round"
      strokeLinejoin="round"
      aria-hidden
    >
      {DRAWINGS[id]}
    </svg>
  );
}
