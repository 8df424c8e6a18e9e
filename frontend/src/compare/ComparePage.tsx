import { Anchor, Button, Table, Text } from "@mantine/core";
import { useState } from "react";
import { answer, api, ofRun } from "../api/client";
import type { Run, Wire } from "../api/types";
import { runName, scoreTitle } from "../runs/names";
import runClasses from "../runs/runs.module.css";
import { linkToRun } from "../session/address";
import { isActive } from "../session/store";
import { dotted, getAt } from "../settings/paths";
import { Awaited } from "../ui/Awaited";
import { count, duration, plural } from "../ui/format";
import { Panel } from "../ui/Panel";
import classes from "./compare.module.css";
import { isCost, type Line, lineColour, type Measure, measureWording } from "./lines";
import { settingName, settingValue } from "./naming";
import { focusing, Overlay, Swatch } from "./Overlay";
import { differing } from "./settings";
import { useRefreshed } from "./useRefreshed";

const REFRESH_MS = 1000;

interface Compared {
  run: Run;
  metrics: Wire["Metrics"];
}

async function load(id: string): Promise<Compared> {
  const run = await answer(api.GET("/api/runs/{id}", ofRun(id)));
  const smoothing = 1 - 1 / Math.min(1000, Math.max(1, run.step / 50));
  const params = { path: { id }, query: { points: 600, smoothing } };
  return { run, metrics: await answer(api.GET("/api/runs/{id}/metrics", { params })) };
}

function lineOf({ run, metrics }: Compared, measure: Measure): Omit<Line, "colour" | "label"> {
  const name = isCost(measure) ? "cost" : "accuracy";
  const held = measure.startsWith("validation");
  return {
    step: held ? metrics.validation.step : metrics.step,
    value: held ? metrics.validation[name] : (metrics[`smooth_${name}`] ?? []),
    stepsPerEpoch: run.steps_per_epoch,
    secondsPerStep: run.seconds / Math.max(1, run.step - (run.parent?.step ?? 0)),
  };
}

/** Runs of the same name are numbered. */
function labelAmong(runs: Run[], run: Run): string {
  const namesakes = runs.filter((other) => runName(other) === runName(run));
  return runName(run) + (namesakes.length > 1 ? ` ${namesakes.indexOf(run) + 1}` : "");
}

function nameAmong(runs: Run[], path: string): string {
  const having = runs.find(({ spec }) => getAt(spec, path.split(".")) !== undefined);
  return having ? settingName(having.spec, path) : path;
}

/** A setting that was changed on the way says from which step it held. */
function settingText(run: Run, path: string): string {
  const change = run.changes.findLast(({ step, settings }) => step && path in settings);
  const since = change ? `, after step ${count(change.step)}` : "";
  return settingValue(run.spec, path) + since;
}

/** Any runs on one chart, over a table of the settings in which they differ. */
export function ComparePage({ ids }: { ids: string[] }) {
  const [chosen, setMeasure] = useState<Measure>();
  const [focus, setFocus] = useState<number | null>(null);
  const { value: all, error } = useRefreshed(
    ids.join(),
    () => Promise.all(ids.map(load)),
    (all) => all.some(({ run }) => isActive(run)),
    REFRESH_MS,
  );
  const held = all?.every(({ run }) => run.validation);
  const measure = chosen ?? (held ? "validation_cost" : "training_cost");
  const runs = all?.map(({ run }) => run) ?? [];
  const lines = all?.map((one, i) => ({
    ...lineOf(one, measure),
    label: labelAmong(runs, one.run),
    colour: lineColour(i, ids.length),
  }));
  const back = (
    <Button component="a" href="#/runs" variant="subtle" size="compact-sm">
      All runs
    </Button>
  );
  return (
    <div className={runClasses.page}>
      <Panel title="Comparison" actions={back}>
        {all?.[0] && lines ? (
          <>
            <Overlay {...{ lines, measure, focus }} spec={all[0].run.spec} onMeasure={setMeasure} />
            <Differences runs={runs} onFocus={setFocus} />
          </>
        ) : (
          <Awaited error={error} height={320} />
        )}
      </Panel>
    </div>
  );
}

function Differences({ runs, onFocus }: { runs: Run[]; onFocus: (index: number | null) => void }) {
  const changed = runs.flatMap(({ changes }) =>
    changes.flatMap(({ step, settings }) => (step ? Object.keys(settings) : [])),
  );
  const steered = changed.filter((path) => /^(optimizer|regularization)\./.test(path));
  const paths = [...new Set([...differing(runs.map(({ spec }) => spec)).map(dotted), ...steered])];
  const row = (title: string, text: (run: Run) => string, key = title) => (
    <Table.Tr key={key}>
      <Table.Th scope="row">{title}</Table.Th>
      {runs.map((run, i) => (
        <Table.Td key={run.id} {...focusing(i, onFocus)}>
          {text(run)}
        </Table.Td>
      ))}
    </Table.Tr>
  );
  const score = (name: "cost" | "accuracy") => (run: Run) =>
    measureWording(`validation_${name}`, run.spec).format(run.validation?.[name]);
  return (
    <>
      <Table.ScrollContainer type="native" minWidth={0}>
        <Table horizontalSpacing={14} className={runClasses.wide} aria-label="Settings that differ">
          <Table.Thead>
            <Table.Tr>
              <Table.Th>Settings that differ</Table.Th>
              {runs.map((run, i) => (
                <Table.Th key={run.id} {...focusing(i, onFocus)}>
                  <Swatch colour={lineColour(i, runs.length)} />
                  <Anchor href={linkToRun(run.id)} size="sm" fw={550}>
                    {labelAmong(runs, run)}
                  </Anchor>
                </Table.Th>
              ))}
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {paths.map((path) => row(nameAmong(runs, path), (run) => settingText(run, path), path))}
          </Table.Tbody>
          <Table.Tbody className={classes.outcomes}>
            {row("Validation cost", score("cost"))}
            {row(scoreTitle(runs), score("accuracy"))}
            {row("Trained for", (run) => `${plural(run.step, "step")}, ${duration(run.seconds)}`)}
          </Table.Tbody>
        </Table>
      </Table.ScrollContainer>
      <Text size="xs" c="dimmed" px={14} py="xs">
        {!paths.length && "These runs have the same settings. "}
        One run each can’t tell a real difference from luck: a sweep tries several seeds.
      </Text>
    </>
  );
}
