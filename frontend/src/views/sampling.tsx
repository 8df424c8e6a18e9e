/** The prompt, the temperature and top-k, which the tabs that write share. */
import { NumberInput, Slider, TextInput } from "@mantine/core";
import classes from "./sequences.module.css";
import { keptForData } from "./store";

const FRESH = { prompt: "", temperature: 0.8, top_k: null as number | null, seed: 0 };

const useKept = keptForData<Partial<typeof FRESH>>("prompts", FRESH);

export function useSampling() {
  const [kept, change] = useKept();
  const set = (part: Partial<typeof FRESH>) => change((old) => ({ ...old, ...part }));
  return [{ ...FRESH, ...kept }, set] as const;
}

export function PromptBox({ placeholder, refusal }: { placeholder: string; refusal?: string }) {
  const [{ prompt }, set] = useSampling();
  return (
    <TextInput
      size="xs"
      aria-label="Prompt"
      placeholder={placeholder}
      maxLength={200}
      spellCheck={false}
      value={prompt}
      error={!!prompt && refusal}
      onChange={(event) => set({ prompt: event.currentTarget.value })}
    />
  );
}

export function Randomness() {
  const [{ temperature, top_k }, set] = useSampling();
  return (
    <div className={classes.temperature}>
      Temperature
      <Slider
        size="sm"
        thumbLabel="Temperature"
        label={null}
        max={2}
        step={0.1}
        value={temperature}
        onChange={(temperature) => set({ temperature })}
      />
      <span>{temperature.toFixed(1)}</span>
      <span>Top-k</span>
      <NumberInput
        size="xs"
        aria-label="Top-k"
        title="Only so many of the likeliest tokens can be drawn"
        placeholder="all"
        hideControls
        allowDecimal={false}
        allowNegative={false}
        min={1}
        maxLength={4}
        value={top_k ?? ""}
        onChange={(value) => set({ top_k: Number(value) || null })}
      />
    </div>
  );
}
