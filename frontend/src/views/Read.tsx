import { Button } from "@mantine/core";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { classColour, css } from "../theme/colours";
import { brief, chance } from "../ui/format";
import { Frame } from "./Frame";
import { PassageBox, usePassage, visible } from "./passage";
import { ClassKey, MOST_COLOURED } from "./Plot";
import classes from "./sequences.module.css";
import { openGates } from "./store";
import { useClasses, useOutline, useRecurrent, useTask } from "./subject";
import { useView } from "./useView";

type Reading = Wire["Reading"];

/** One sequence, and what the net answers at each of its steps. */
export function Read() {
  const body = usePassage();
  const recurrent = useRecurrent();
  const [task, names] = [useTask(), useClasses().map(visible)];
  const [frame, view] = useView(
    (at) => api.POST("/api/runs/{id}/views/reading", { ...at, body }),
    JSON.stringify(body),
  );
  const caption = task && !task.per_step && !task.gives_amounts && (
    <>The verdict if it stopped at each step. {names.length <= MOST_COLOURED && <ClassKey />}</>
  );
  const guess = task?.causal ? "its guess at the next character" : "the tag that it gives";
  const about = task?.gives_amounts
    ? "The input, step by step."
    : `Under each step, ${guess}: red if wrong.`;
  return (
    <Frame {...frame} caption={caption || about}>
      <div className={classes.stack}>
        <PassageBox steps={view?.steps} refusal={frame.refusal} />
        <p className={classes.verdict}>
          <span>{view && task && verdict(view, names, task)}</span>
          {recurrent && (
            <Button size="compact-xs" variant="light" onClick={openGates}>
              Gates
            </Button>
          )}
        </p>
        {view?.steps.values && <Bars values={view.steps.values} />}
        {view?.steps.tokens && <Chips view={view} names={names} whole={!!caption} />}
      </div>
    </Frame>
  );
}

function verdict({ answers, outputs, truth }: Reading, names: string[], task: Wire["TaskSummary"]) {
  const last = answers.at(-1);
  const right = answers.filter((answer) => answer.predicted === answer.truth).length;
  const said = last ? names[last.predicted] : brief(outputs[0] ?? 0);
  if (task.per_step && !(task.causal && last?.truth === null)) {
    return last?.truth === null ? "Your text" : `${right} of ${answers.length} are right.`;
  }
  const known = last ? last.truth !== null && names[last.truth] : truth !== null && brief(truth);
  return (
    <>
      {task.causal ? "Next it expects" : "It says"} <b>{said}</b>
      {last && ` (${chance(last.confidence)})`}.{known && ` The answer is ${known}.`}
    </>
  );
}

/** `whole`: one verdict grows over the sequence, rather than each step having its own. */
function Chips({ view, names, whole }: { view: Reading; names: string[]; whole: boolean }) {
  const answers = new Map(view.answers.map((answer) => [answer.step, answer]));
  // Where red marks a mistake, no class may be red, so all share one colour.
  const byClass = whole && names.length <= MOST_COLOURED;
  const even = 1 / names.length;
  return (
    <ol className={classes.chips} tabIndex={0} aria-label="The answer at each step">
      {view.steps.tokens?.map((token, step) => {
        const answer = answers.get(step);
        if (!answer) return <li key={step}>{visible(token)}</li>;
        const { predicted, confidence, truth } = answer;
        const sureness = Math.min(1, Math.max(0, (confidence - even) / (1 - even)));
        const name = names[predicted] ?? "";
        const colour = classColour(byClass ? predicted : 0);
        return (
          <li
            key={step}
            title={`${name}: ${chance(confidence)}`}
            data-wrong={(!whole && truth !== null && truth !== predicted) || undefined}
          >
            <span style={{ background: css(colour, 0.06 + 0.4 * sureness) }}>{visible(token)}</span>
            <small>{byClass && name.length > 1 ? `${Math.round(100 * confidence)}%` : name}</small>
          </li>
        );
      })}
    </ol>
  );
}

/** A row of bars for each feature. */
export function Bars({ values }: { values: number[][] }) {
  const features = useOutline()?.features;
  return (
    <div className={classes.bars}>
      {values.map((row, i) => {
        const [least, most] = [Math.min(0, ...row), Math.max(0, ...row)];
        const span = most - least || 1;
        const path = row
          .map((value, t) => `M${t + 0.1} ${most / span}h0.8v${-value / span}h-0.8z`)
          .join("");
        return (
          <div key={i} role="img" aria-label={`${features?.[i]}: ${row.map(brief).join(", ")}`}>
            <small>
              {features?.[i]}, from {brief(least)} to {brief(most)}
            </small>
            <svg viewBox={`0 0 ${row.length} 1`} preserveAspectRatio="none">
              <path d={path} />
            </svg>
          </div>
        );
      })}
    </div>
  );
}
