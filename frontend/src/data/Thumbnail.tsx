/** A small emblem for each data set. They are drawings, so that no data need be loaded for them. */
import {
  type Icon,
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
  IconMoodSmile,
  IconShirt,
  IconSignature,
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
  moons: opposed("M-12 1a8 8 0 0 1 16 0"),
  plane: (
    <g transform="rotate(-45)">
      {opposed("M-10 -4v8", 3.5)}
      <g opacity={0.5}>{opposed("M-3.5 -10v20", 3.5)}</g>
    </g>
  ),
  hills: opposed("M-12 0c3 14 9 14 12 0"),
  mnist: (
    <path
      d="M-6 -7c4 -5 13 -3 10 2c-1 2 -4 4 -6 4c9 -1 11 8 3 10c-3 1 -6 0 -8 -2"
      strokeWidth={3}
    />
  ),
  "mnist-small": <path d="M-5 -6c3 1 7 0 10 -1c-3 4 -5 9 -6 14M-3 1l7 -1" strokeWidth={2.2} />,
  digits: (
    <path
      d="M-3 -8v4M-7 -4v4M-7 3h14M3 -9v18"
      strokeWidth={4}
      strokeLinecap="square"
      opacity={0.85}
    />
  ),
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
