import { IconArrowBackUp } from "@tabler/icons-react";
import { useState } from "react";
import { api } from "../api/client";
import { chance } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Frame } from "./Frame";
import { visible } from "./passage";
import { PromptBox, Randomness, useSampling } from "./sampling";
import lists from "./sequences.module.css";
import classes from "./transformer.module.css";
import { useView } from "./useView";

const SHOWN_TOKENS = 24;
const MOST_CHOSEN = 200;

/** The chances of the next token. Choosing one adds it to the text. */
export function Next() {
  const [{ prompt, temperature, top_k }] = useSampling();
  const [chosen, setChosen] = useState({ prompt, then: [] as number[] });
  const then = chosen.prompt === prompt ? chosen.then : [];
  const body = { prompt, temperature, top_k, then };
  const [frame, view] = useView(
    (at) => api.POST("/api/runs/{id}/views/next", { ...at, body }),
    JSON.stringify(body),
  );
  const caption = view && (
    <span>
      A bar is the chance of being drawn, and its tick the net’s own probability. Click one to go on
      with it. All others: <b>{chance(view.rest)}</b>.
    </span>
  );
  return (
    <Frame {...frame} caption={caption}>
      <div className={lists.stack}>
        <div className={lists.box}>
          <PromptBox placeholder="Type a prompt" refusal={frame.refusal} />
          <IconButton
            label="Take the last token back"
            icon={IconArrowBackUp}
            disabled={!then.length}
            onClick={() => setChosen({ prompt, then: then.slice(0, -1) })}
          />
        </div>
        <Randomness />
        <p className={classes.after}>
          After <b>{view?.tokens.slice(-SHOWN_TOKENS).map(visible).join("")}</b>
        </p>
        <div className={classes.chances} role="group" aria-label="The likeliest next tokens">
          {view?.candidates.map((one, rank) => (
            <button
              key={rank}
              type="button"
              disabled={then.length >= MOST_CHOSEN}
              onClick={() => setChosen({ prompt, then: [...then, one.index] })}
            >
              <b>{visible(one.token)}</b>
              <span aria-hidden>
                <i style={{ width: `${100 * one.chance}%` }} />
                <u style={{ left: `${100 * Math.min(Math.max(one.output, 0), 1)}%` }} />
              </span>
              {chance(one.chance)}
            </button>
          ))}
        </div>
      </div>
    </Frame>
  );
}
