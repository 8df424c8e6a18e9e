import type { Spec } from "../api/types";
import { getAt, type Path } from "../settings/paths";
import { caption } from "./looks";

/** A layer in a few words, such as "Dense (8, Tanh)". */
export function layerName(spec: Spec, path: Path): string {
  const { title, width, activation } = caption(spec, path);
  const size = width && (getAt(spec, [...path, width]) as number);
  const traits = [size, activation !== "Linear" && activation].filter(Boolean).join(", ");
  return traits ? `${title} (${traits})` : title;
}
