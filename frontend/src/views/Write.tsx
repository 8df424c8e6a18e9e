import { Slider, TextInput } from "@mantine/core";
import { IconDice5 } from "@tabler/icons-react";
import { api } from "../api/client";
import { IconButton } from "../ui/IconButton";
import { Frame } from "./Frame";
import classes from "./sequences.module.css";
import { keptForData } from "./store";
import { useOutline } from "./subject";
import { useView } from "./useView";

const usePrompt = keptForData("prompts", { prompt: "", temperature: 0.8, seed: 0 });

/** Text that the net makes up as it learns. */
export function Write() {
  const [body, change] = usePrompt();
  const set = (part: Partial<typeof body>) => change((old) => ({ ...old, ...part }));
  const names = useOutline()?.padded;
  const [frame, view] = useView(
    (at) => api.POST("/api/runs/{id}/views/writing", { ...at, body }),
    JSON.stringify(body),
  );
  const caption = "A low temperature takes the likeliest characters, and a high one takes risks.";
  return (
    <Frame {...frame} caption={caption}>
      <div className={classes.stack}>
        <div className={classes.box}>
          <TextInput
            size="xs"
            aria-label="Prompt"
            placeholder={names ? "Start the names with…" : "Start the text with…"}
            maxLength={200}
            spellCheck={false}
            value={body.prompt}
            error={!!body.prompt && frame.refusal}
            onChange={(event) => set({ prompt: event.currentTarget.value })}
          />
          <IconButton
            label="Sample again"
            icon={IconDice5}
            onClick={() => set({ seed: body.seed + 1 })}
          />
        </div>
        <div className={classes.temperature}>
          Temperature
          <Slider
            size="sm"
            thumbLabel="Temperature"
            label={null}
            max={2}
            step={0.1}
            value={body.temperature}
            onChange={(temperature) => set({ temperature })}
          />
          {body.temperature.toFixed(1)}
        </div>
        <div
          className={classes.writing}
          data-names={names || undefined}
          tabIndex={0}
          role="group"
          aria-label="What the net wrote"
        >
          {view?.texts.map((text, i) => (
            <p key={i}>
              <b>{view.prompt}</b>
              {text}
            </p>
          ))}
        </div>
      </div>
    </Frame>
  );
}
