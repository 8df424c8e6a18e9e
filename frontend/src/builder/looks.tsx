/** How a layer appears on its card. Each type of layer describes itself in the server's schema. */
import type { LayerSummary, Spec } from "../api/types";
import { getAt, type Path } from "../settings/paths";
import { choices, fieldAt, groupAt, type Schema } from "../settings/schema";

interface Look {
  /** An SVG path on a square of 24. */
  icon: string;
  /** Its heading in the menu of layers to add. */
  group?: string;
  /** Where its title is too long for a card. If empty, its activation stands for it. */
  short?: string | null;
  recurrent?: boolean;
}

const OUTPUT: Look = {
  icon: "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M9 12a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
};

export const lookOf = (layer: Schema): Look => (layer as { "x-card"?: Look })["x-card"] ?? OUTPUT;

export function Glyph({ icon, size, color }: { icon: string; size: number; color?: string }) {
  return (
    <svg width={size} height={size} viewBox="0 0 24 24" color={color} aria-hidden>
      <path
        d={icon}
        fill="none"
        stroke="currentColor"
        strokeWidth={1.8}
        strokeLinecap="round"
        strokeLinejoin="round"
      />
    </svg>
  );
}

/** The few words on a card: "Conv 3×3", "ReLU", and the field that its − and + change. */
export function caption(spec: Spec, path: Path, summary?: LayerSummary) {
  const layer = getAt(spec, path) as Partial<Record<string, string | number>>;
  const group = groupAt(spec, path);
  const look = lookOf(group);
  const alongSteps = "causal" in layer;
  const window = layer.size && (alongSteps ? `(${layer.size})` : `${layer.size}×${layer.size}`);
  const stride = layer.stride && layer.stride !== (group.properties?.stride?.default ?? layer.size);
  const chosen = layer.activation === "auto" ? (summary?.activation ?? "auto") : layer.activation;
  const activation = choices(fieldAt(spec, [...path, "activation"])).get(String(chosen));
  const model = choices(fieldAt(spec, [...path, "model"])).get(String(layer.model))?.title;
  if (model) return { icon: look.icon, title: model, activation: group.title, width: undefined };
  const name =
    (layer.bidirectional ? "Bi-" : "") + (look.short ?? group.title ?? String(layer.type));
  const words = [name, window, stride && `/${layer.stride}`];
  const alone = look.short === "" && activation?.title;
  return {
    icon: look.icon,
    title: alone || [...words, layer.rate?.toString()].filter(Boolean).join(" "),
    activation: alone ? undefined : activation?.title,
    width: ["units", "filters", "heads"].find((name) => layer[name]),
  };
}
