/** The sequence that is picked: a held-out example, or text that was typed for this data. */
import type { Wire } from "../api/types";
import { usePicked } from "./store";
import { type Outline, useShownSpec } from "./subject";
import { useExample } from "./useLook";

export function usePassage(): Wire["Passage"] {
  const { id } = useShownSpec().data;
  const text = usePicked(({ typed }) => (typed?.data === id ? typed.text : null));
  return { example: useExample(), text };
}

export const hasWords = (outline?: Outline) =>
  outline?.kind === "text" && outline.task === "classification";

const SIGNS = new Map([
  ["\n", "↵"],
  [" ", "␣"],
  ["<unknown>", "<unk>"],
]);

/** A token that stands alone. */
export const visible = (token: string) => SIGNS.get(token) ?? token;

export const spelled = (tokens: string[], outline?: Outline) =>
  tokens.join(hasWords(outline) ? " " : "").trim();
