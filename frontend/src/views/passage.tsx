/** The sequence that is picked: a held-out example, or text that was typed for this data. */
import { TextInput } from "@mantine/core";
import { IconChevronLeft, IconChevronRight } from "@tabler/icons-react";
import type { Wire } from "../api/types";
import { count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import classes from "./sequences.module.css";
import { keptForData, useExample, usePicked } from "./store";
import { heldOut, type Outline, useOutline } from "./subject";

/** While there is any, it takes the example's place. */
const useTyped = keptForData<string | null>("typed", null);

export function usePassage(): Wire["Passage"] {
  const [text] = useTyped();
  return { example: useExample(), text };
}

export const hasWords = (outline?: Outline) => !!outline?.words;

const SIGNS = new Map([
  ["\n", "↵"],
  [" ", "␣"],
  ["<unknown>", "<unk>"],
  ["<answer>", "→"],
  ["<end>", "∎"],
]);

/** A token that stands alone. */
export const visible = (token: string) => SIGNS.get(token) ?? token;

export const spelled = (tokens: string[], outline?: Outline) =>
  tokens
    .map((token) => (token === "<answer>" ? " → " : token))
    .join(hasWords(outline) ? " " : "")
    .trim();

interface Props {
  steps?: Wire["Transcript"] | null;
  refusal?: string;
}

/** Type something for the net to read, or leaf through the held-out examples. */
export function PassageBox({ steps, refusal }: Props) {
  const [outline, example, [text, setText]] = [useOutline(), useExample(), useTyped()];
  const total = outline ? heldOut(outline) : 1;
  const turn = (by: number) => () => {
    setText(() => null);
    usePicked.setState({ example: (example + by + total) % total });
  };
  // Nobody would type forty symbols, so there the example is given to edit.
  const symbols = outline?.kind === "sequence";
  const type = (text: string) => setText(() => (text || symbols ? text : null));
  return (
    <div className={classes.box}>
      {outline?.vocabulary ? (
        <TextInput
          size="xs"
          aria-label="Text for the net to read"
          placeholder={hasWords(outline) ? "Type a sentence" : "Type something"}
          maxLength={1000}
          spellCheck={false}
          value={text ?? (symbols ? spelled(steps?.tokens ?? [], outline) : "")}
          error={text !== null && refusal}
          onChange={(event) => type(event.currentTarget.value)}
        />
      ) : (
        <span>
          Example {count(example + 1)} of {count(total)}
        </span>
      )}
      <IconButton label="Previous example" icon={IconChevronLeft} onClick={turn(-1)} />
      <IconButton label="Next example" icon={IconChevronRight} onClick={turn(1)} />
    </div>
  );
}
