import { api } from "../api/client";
import type { Wire } from "../api/types";
import { Frame } from "./Frame";
import { PromptBox, useSampling } from "./sampling";
import lists from "./sequences.module.css";
import classes from "./transformer.module.css";
import { useView } from "./useView";

/** What the net writes after some held-out prompts, and after the person's own. */
export function Answers() {
  const [{ prompt }] = useSampling();
  const [frame, view] = useView(
    (at) => api.POST("/api/runs/{id}/views/answers", { ...at, body: { prompt } }),
    prompt,
  );
  const known = view?.answers.filter(({ truth }) => truth !== null) ?? [];
  const right = known.filter(({ answer, truth }) => answer === truth).length;
  const caption = view && (
    <span>
      <b>
        {right} of {known.length}
      </b>{" "}
      are wholly right. The net writes one character at a time, always the likeliest.
    </span>
  );
  const placeholder = known[0] ? `Type a prompt, such as ${known[0].prompt}` : "Type a prompt";
  return (
    <Frame {...frame} caption={caption}>
      <div className={lists.stack}>
        <PromptBox placeholder={placeholder} refusal={frame.refusal} />
        <div className={classes.answers} tabIndex={0} role="group" aria-label="The net’s answers">
          {view && (
            <table>
              <thead>
                <tr>
                  <th>Prompt</th>
                  <th>It writes</th>
                  <th>Right answer</th>
                </tr>
              </thead>
              <tbody>
                {view.answers.map((one, i) => (
                  <Row key={i} {...one} />
                ))}
              </tbody>
            </table>
          )}
        </div>
      </div>
    </Frame>
  );
}

function Row({ prompt, answer, truth }: Wire["Answered"]) {
  const wanted = Array.from(truth ?? answer);
  return (
    <tr data-own={truth === null || undefined}>
      <td>{prompt}</td>
      <td>
        {Array.from(answer, (character, i) =>
          character === wanted[i] ? character : <mark key={i}>{character}</mark>,
        )}
      </td>
      <td>{truth === answer ? "✓" : truth}</td>
    </tr>
  );
}
