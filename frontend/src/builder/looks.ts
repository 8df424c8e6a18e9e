/** How a layer appears on its card. A type that isn't listed here gets a plain look. */
import {
  type Icon,
  IconArrowsMinimize,
  IconArrowsSplit2,
  IconBox,
  IconChartHistogram,
  IconCircleDashed,
  IconCornerRightDown,
  IconDatabase,
  IconGridDots,
  IconLineDotted,
  IconRefresh,
  IconRepeat,
  IconTargetArrow,
  IconTopologyComplex,
  IconVocabulary,
  IconWaveSine,
} from "@tabler/icons-react";
import type { LayerSummary, Spec } from "../api/types";
import { getAt, type Path } from "../settings/paths";
import { choices, fieldAt, groupAt } from "../settings/schema";

export const SHELVES = ["Add a layer", "For images", "For sequences"] as const;

interface Look {
  icon: Icon;
  /** Where the schema's title is too long for a card. */
  short?: string;
  /** Its heading in the menu of layers to add. */
  shelf?: (typeof SHELVES)[number];
}

const LOOKS: Record<string, Look> = {
  dense: { icon: IconTopologyComplex },
  activation: { icon: IconWaveSine },
  dropout: { icon: IconCircleDashed },
  batch_norm: { icon: IconChartHistogram },
  conv: { icon: IconGridDots, short: "Conv", shelf: "For images" },
  max_pool: { icon: IconArrowsMinimize, shelf: "For images" },
  avg_pool: { icon: IconArrowsMinimize, short: "Avg pool", shelf: "For images" },
  global_avg_pool: { icon: IconArrowsMinimize, short: "Global avg", shelf: "For images" },
  flatten: { icon: IconLineDotted, shelf: "For images" },
  embedding: { icon: IconVocabulary, shelf: "For sequences" },
  rnn: { icon: IconRefresh, shelf: "For sequences" },
  gru: { icon: IconRepeat, shelf: "For sequences" },
  lstm: { icon: IconDatabase, shelf: "For sequences" },
  residual: { icon: IconCornerRightDown },
  parallel: { icon: IconArrowsSplit2 },
  output: { icon: IconTargetArrow },
};

export const lookOf = (type: string): Look => LOOKS[type] ?? { icon: IconBox };

/** The few words on a card: "Conv 3×3", "ReLU", and the field that its − and + change. */
export function caption(spec: Spec, path: Path, summary?: LayerSummary) {
  const layer = getAt(spec, path) as Partial<Record<string, string | number>>;
  const look = lookOf(String(layer.type ?? "output"));
  const window = layer.size && `${layer.size}×${layer.size}`;
  const stride = layer.stride && layer.stride !== 1 && layer.stride !== layer.size;
  const chosen = layer.activation === "auto" ? (summary?.activation ?? "auto") : layer.activation;
  const activation = choices(fieldAt(spec, [...path, "activation"])).get(String(chosen));
  const name = (layer.bidirectional ? "Bi-" : "") + (look.short ?? groupAt(spec, path).title);
  const words = [name, window, stride && `/${layer.stride}`];
  const alone = layer.type === "activation" && activation?.title;
  return {
    icon: look.icon,
    title: alone || [...words, layer.rate?.toString()].filter(Boolean).join(" "),
    activation: alone ? undefined : activation?.title,
    width: ["units", "filters"].find((name) => layer[name]),
  };
}
