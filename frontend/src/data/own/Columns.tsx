import { Button, Checkbox, MultiSelect, NativeSelect, Pagination, SimpleGrid } from "@mantine/core";
import { type ReactNode, useState } from "react";
import type { Dataset, Wire } from "../../api/types";
import { useChecked } from "../../draft/check";
import { useSpec } from "../../draft/store";
import { count } from "../../ui/format";
import { useSettledData } from "../choosing";
import classes from "./own.module.css";
import { change, isUsed, setInputs, setTarget, setType, setUsed, typeOf } from "./roles";

const PAGE = 50;
const [TABLE, SERIES, TEXT, PROMPT, WINDOW] = ["table", "series", "text:", "prompt:", 12];

/** What the net predicts and from what, above each column's type and first cells. */
export function Columns({ entry }: { entry: Dataset }) {
  const { data } = useSpec();
  const settled = useSettledData(entry);
  const { text, prompt, length } = settled;
  const targets = [(prompt ? settled.answer : settled.target) ?? []].flat();
  const [target, ...alsoPredicted] = targets;
  const problem = useChecked(({ problem }) => (problem?.path[0] === "data" ? problem : null));
  const [page, setPage] = useState(1);
  const { columns } = entry;
  const predicted = columns.find(({ name }) => name === target);
  const source = prompt ? PROMPT + prompt : text ? TEXT + text : length ? SERIES : TABLE;
  const texts = columns.filter((one) => typeOf(one, data) === "text");
  const numbers = columns.filter((one) => typeOf(one, data) === "number").map(({ name }) => name);
  const amounts = source === SERIES || alsoPredicted.length > 0;
  const askTarget = !!entry.guesses.target && !prompt && !data.target && !!target;
  const askTask = predicted?.may_be_codes && !prompt && !amounts && !data.types?.[predicted.name];

  /** With prompts, `predict` is the column of answers. It may be of any type. */
  function choose(source: string, predict = target) {
    const named = (kind: string) => (source.startsWith(kind) ? source.slice(kind.length) : null);
    const prompt = named(PROMPT);
    const other = columns.findLast(({ name }) => name !== prompt)?.name;
    change({
      target: prompt ? null : settled.prompt ? predict : data.target,
      text: named(TEXT),
      prompt,
      answer: prompt && (predict && predict !== prompt ? predict : other),
      length: source === SERIES ? WINDOW : null,
      horizon: null,
      inputs: null,
    });
  }
  return (
    <>
      {askTarget && (
        <Question text="Which column should the net predict? Choose one below, or confirm the guess.">
          <Button variant="default" size="xs" maw={260} onClick={() => setTarget(target)}>
            Yes, {target}
          </Button>
        </Question>
      )}
      {!askTarget && askTask && (
        <Question text={`Are the numbers in “${predicted.name}” classes, or amounts?`}>
          <Button variant="default" size="xs" onClick={() => setType(predicted, "category")}>
            Classes
          </Button>
          <Button variant="default" size="xs" onClick={() => setType(predicted, "number")}>
            Amounts
          </Button>
        </Question>
      )}
      <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
        <NativeSelect
          label="Predict"
          value={target ?? ""}
          onChange={({ target: { value } }) => (prompt ? choose(source, value) : setTarget(value))}
          data={[
            ...(target ? [] : [""]),
            ...columns.map((one) => ({
              value: one.name,
              label: one.name,
              disabled: prompt ? one.name === prompt : ["date", "text"].includes(typeOf(one, data)),
            })),
          ]}
        />
        <NativeSelect
          label="From"
          value={source}
          onChange={(event) => choose(event.target.value)}
          data={[
            { value: TABLE, label: "The other columns" },
            {
              value: SERIES,
              label: "Its own past, as a series",
              disabled: !predicted || typeOf(predicted, data) !== "number",
            },
            ...texts.map(({ name }) => ({ value: TEXT + name, label: `The text in ${name}` })),
            {
              group: "Write it out as the answer to a prompt",
              items: columns.map(({ name }) => ({
                value: PROMPT + name,
                label: `The prompt in ${name}`,
              })),
            },
          ]}
        />
        {!prompt && target && numbers.includes(target) && numbers.length > 1 && (
          <MultiSelect
            label="Also predict"
            placeholder={alsoPredicted.length ? undefined : "No other number"}
            data={numbers.filter((name) => name !== target)}
            value={alsoPredicted}
            onChange={(more) => setTarget(target, ...more)}
          />
        )}
      </SimpleGrid>
      {problem && (
        <p role="alert" className={classes.refusal}>
          {problem.message}
        </p>
      )}
      <div className={classes.columns} role="group" aria-label="Columns" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {["Use", "Column", "Type", "Missing", "First rows"].map((heading) => (
                <th key={heading}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {columns.slice((page - 1) * PAGE, page * PAGE).map((column) => (
              <Row key={column.name} {...{ column, columns, targets, source, amounts }} />
            ))}
          </tbody>
        </table>
      </div>
      <Pagination
        size="sm"
        hideWithOnePage
        withControls={false}
        total={Math.ceil(columns.length / PAGE)}
        value={page}
        onChange={setPage}
      />
    </>
  );
}

export function Question({ text, children }: { text: string; children: ReactNode }) {
  return (
    <div className={classes.question} role="group" aria-label={text}>
      <b>{text}</b>
      {children}
    </div>
  );
}

interface RowProps {
  column: Wire["Column"];
  columns: Wire["Column"][];
  targets: string[];
  source: string;
  /** Whether the targets are amounts, even if their numbers look like classes. */
  amounts: boolean;
}

function Row({ column, columns, targets, source, amounts }: RowProps) {
  const { data } = useSpec();
  const { name } = column;
  const [isTarget, prompted] = [targets.includes(name), source.startsWith(PROMPT)];
  const asClasses = isTarget && column.codes && !amounts && !prompted && !data.types?.[name];
  const type = asClasses ? "category" : typeOf(column, data);
  const needed = isTarget || [TEXT + name, PROMPT + name].includes(source);
  const optional = !needed && !prompted && !(source === SERIES && type === "text");
  // A plain table reads all but its text. Otherwise, the columns that are read are listed.
  const listed = source !== TABLE || !!data.inputs;
  const usual = (one: Wire["Column"]) =>
    !targets.includes(one.name) && typeOf(one, data) !== "text" && isUsed(one, data);
  const used = needed || (listed ? !!data.inputs?.includes(name) : usual(column));

  function toggle(on: boolean) {
    if (!listed && type !== "text") return setUsed(column, on);
    const inputs = listed ? (data.inputs ?? []) : columns.filter(usual).map((one) => one.name);
    setInputs(on ? [...inputs, name] : inputs.filter((one) => one !== name));
  }
  const remark = isTarget ? "target" : !used && column.left_out;
  return (
    <tr data-unused={!used || undefined}>
      <td>
        <Checkbox
          size="xs"
          aria-label={`Use ${name}`}
          checked={used}
          disabled={!optional}
          onChange={(event) => toggle(event.target.checked)}
        />
      </td>
      <th scope="row" title={name}>
        {name} {remark && <small>{remark}</small>}
      </th>
      <td>
        <NativeSelect
          size="xs"
          aria-label={`Type of ${name}`}
          value={type}
          data={[...column.can_be]}
          onChange={(event) => setType(column, event.target.value as Wire["Column"]["type"])}
        />
      </td>
      <td>{column.missing > 0 && count(column.missing)}</td>
      <td>{column.examples.map((cell) => cell || "–").join("  ·  ")}</td>
    </tr>
  );
}
