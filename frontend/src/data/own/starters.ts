/** A net to begin with on data that no preset was made for. */
import type { Dataset, Wire } from "../../api/types";

type Outline = Pick<Dataset, "kind" | "traits" | "shape" | "train_examples">;

const BATCH = 32;
const FEW_PHOTOS = 5000; // too few to learn to see from, and soon put through a pretrained net
const dense = (units: number, activation = "relu") => ({ type: "dense", units, activation });
const conv = (filters: number) => ({ type: "conv", filters, size: 3, activation: "relu" });

interface Design {
  layers: object[];
  rate: number;
  steps: number;
}

export const continuesText = ({ traits }: Outline) => traits.causal && !traits.prompted;

function design(outline: Outline): Design {
  const { kind, traits, shape } = outline;
  if (kind === "points")
    return { layers: [dense(8, "tanh"), dense(8, "tanh")], rate: 0.03, steps: 3000 };
  if (kind === "table") {
    // Trained for longer, the net learns a small table by heart.
    const steps = Math.min(Math.max(3 * outline.train_examples, 500), 2000);
    return { layers: [dense(16)], rate: traits.has_tags ? 0.01 : 0.003, steps };
  }
  if (kind === "sequence") return { layers: [{ type: "gru", units: 16 }], rate: 0.01, steps: 1000 };
  if (kind === "text") {
    const long = continuesText(outline);
    const layers = [
      { type: "embedding", units: 16 },
      { type: "gru", units: long ? 64 : 16 },
    ];
    return { layers, rate: 0.01, steps: long ? 1000 : 400 };
  }
  const [height = 0, width = 0, channels] = shape;
  if (channels === 3 && Math.min(height, width) >= 32 && outline.train_examples <= FEW_PHOTOS) {
    const layers = [{ type: "pretrained", size: 160 }, { type: "global_avg_pool" }];
    return { layers, rate: 0.01, steps: 200 };
  }
  const pool = Math.min(...shape.slice(0, 2)) >= 8 ? [{ type: "max_pool", size: 2 }] : [];
  return { layers: [conv(8), ...pool, conv(16), ...pool, dense(32)], rate: 0.002, steps: 500 };
}

const BLOCK = { type: "transformer", heads: 4, ratio: 2 };
const FOR_PROMPTS = {
  layers: [
    { type: "embedding", units: 48 },
    { type: "positions" },
    BLOCK,
    BLOCK,
    { type: "layer_norm" },
  ],
  rate: 0.002,
  steps: 3000,
};

// A short text has too few examples to learn a vector for each position from.
const ROTARY = { ...BLOCK, rotary: true };
const GPT = {
  layers: [{ type: "embedding", units: 48 }, ROTARY, ROTARY, { type: "layer_norm" }],
  rate: 0.005,
  steps: 1500,
};

export const starter = (outline: Outline, prompts = false) =>
  built(prompts ? FOR_PROMPTS : design(outline), outline, prompts);

/** For a text to continue. */
export const smallGpt = (entry: Dataset) => ({ data: { id: entry.id }, ...built(GPT, entry) });

/** Part of a spec. Its epochs give about the design's number of steps. */
function built({ layers, rate, steps }: Design, outline: Outline, prompts = false) {
  const epochs = Math.round(steps / Math.ceil((outline.train_examples || 1) / BATCH));
  // Unchecked, a net finds patterns in a series' noise, and does worse than its last value.
  const series = outline.kind === "sequence" && !prompts;
  return {
    layers,
    regularization: series ? { l2: 5 } : {},
    optimizer: { type: "adam", learning_rate: rate },
    training: {
      batch_size: BATCH,
      epochs: Math.min(Math.max(epochs, 3), 500),
      ...(series && { early_stopping: 40, validate_every: 5 }),
      // Most texts that people bring are short enough to be learned by heart.
      ...(continuesText(outline) && { early_stopping: 4, validate_every: 50 }),
    },
  };
}

/** What these choices make of a table, if they say. */
export function kindOfTable({ text, inputs, length, horizon }: Wire["ColumnChoices"]) {
  if (text && !inputs) return "text";
  if (!text && (length ?? horizon)) return "sequence";
  return inputs ? "table" : undefined;
}

/** With an upload's columns as they were last chosen. */
export function firstDraft(entry: Dataset) {
  const { id, chosen } = entry;
  const kind = (chosen && kindOfTable(chosen)) ?? entry.kind;
  const prompts = !!(chosen?.target || chosen?.prompt ? chosen.prompt : entry.defaults.prompt);
  return { data: { id, ...chosen }, ...starter({ ...entry, kind }, prompts) };
}
