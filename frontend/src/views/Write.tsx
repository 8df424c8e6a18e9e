import { IconDice5 } from "@tabler/icons-react";
import { api } from "../api/client";
import { IconButton } from "../ui/IconButton";
import { Frame } from "./Frame";
import { PromptBox, Randomness, useSampling } from "./sampling";
import classes from "./sequences.module.css";
import { useOutline } from "./subject";
import { useView } from "./useView";

/** Text that the net makes up as it learns. */
export function Write() {
  const [body, set] = useSampling();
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
          <PromptBox
            placeholder={names ? "Start the names with…" : "Start the text with…"}
            refusal={frame.refusal}
          />
          <IconButton
            label="Sample again"
            icon={IconDice5}
            onClick={() => set({ seed: body.seed + 1 })}
          />
        </div>
        <Randomness />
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
