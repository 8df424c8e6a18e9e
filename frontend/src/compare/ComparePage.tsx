import { Anchor, Button, Table, Text } from "@mantine/core";
import { useQueries, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { dataset } from "../api/catalogue";
import type { Run } from "../api/types";
import { runName } from "../runs/names";
import runClasses from "../runs/runs.module.css";
import { linkToRun } from "../session/address";
import { isActive } from "../session/store";
import { dotted } from "../settings/paths";
import { type Wording, wordingQuery } from "../settings/wording";
import { Awaited } from "../ui/Awaited";
import { count, duration, plural } from "../ui/format";
import { Panel } from "../ui/Panel";
import classes from "./compare.module.css";
import { lineColour, type Measure, measureWording } from "./lines";
import { focusing, Overlay, Swatch } from "./Overlay";
import { curveOf, loadCompared } from "./runLines";
import { differing } from "./settings";

const REFRESH_MS = 1000;

/** Runs of the same name are numbered. */
function labelAmong(runs: Run[], run: Run): string {
  const namesakes = runs.filter((other) => runName(other) === runName(run));
  return runName(run) + (namesakes.length > 1 ? ` ${namesakes.indexOf(run) + 1}` : "");
}

/** A setting that was changed on the way says from which step it held. */
function settingText(run: Run, path: string, wording: Wording = {}): string {
  const change = run.changes.findLast(({ step, settings }) => step && path in settings);
  const since = change ? `, after step ${count(change.step)}` : "";
  const upload = path === "data.id" && dataset(run.spec.data.id)?.title; // the server keeps it private
  return (upload || (wording[path]?.value ?? "–")) + since;
}

/** Any runs on one chart, over a table of the settings in which they differ. */
export function ComparePage({ ids }: { ids: string[] }) {
  const [chosen, setMeasure] = useState<Measure>();
  const [focus, setFocus] = useState<number | null>(null);
  const { data: all, error } = useQuery({
    queryKey: ["compared", ids],
    queryFn: () => loadCompared(ids),
    refetchInterval: ({ state }) => !!state.data?.some(({ run }) => isActive(run)) && REFRESH_MS,
  });
  const held = all?.every(({ run }) => run.validation);
  const judged = all?.some(({ run }) => run.metric.replaces_cost) ? "accuracy" : "cost";
  const measure = chosen ?? (held ? (`validation_${judged}` as const) : "training_cost");
  const runs = all?.map(({ run }) => run) ?? [];
  const lines = all?.map((one, i) => ({
    ...curveOf(all, one, measure),
    metric: one.run.metric,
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
      <Panel title="Comparison" help="runs" actions={back}>
        {lines && !error ? (
          <>
            <Overlay {...{ lines, measure, focus }} onMeasure={setMeasure} />
            <Differences runs={runs} onFocus={setFocus} />
          </>
        ) : (
          <Awaited error={error?.message} height={320} />
        )}
      </Panel>
    </div>
  );
}

function Differences({ runs, onFocus }: { runs: Run[]; onFocus: (index: number | null) => void }) {
  const wordings = useQueries({ queries: runs.map(({ spec }) => wordingQuery(spec)) }).map(
    ({ data }) => data,
  );
  const nameOf = (path: string) => wordings.find((wording) => wording?.[path])?.[path]?.name;
  const changed = runs.flatMap(({ changes }) =>
    changes.flatMap(({ step, settings }) => (step ? Object.keys(settings) : [])),
  );
  const steered = changed.filter((path) => /^(optimizer|regularization)\./.test(path));
  const paths = [...new Set([...differing(runs.map(({ spec }) => spec)).map(dotted), ...steered])];
  const row = (title: string, text: (run: Run, index: number) => string, key = title) => (
    <Table.Tr key={key}>
      <Table.Th scope="row">{title}</Table.Th>
      {runs.map((run, i) => (
        <Table.Td key={run.id} {...focusing(i, onFocus)}>
          {text(run, i)}
        </Table.Td>
      ))}
    </Table.Tr>
  );
  /** A row for each measure by its name, so that an R² never stands under "accuracy". */
  const scoreRows = (name: "cost" | "accuracy") => {
    const kinds = runs.map(({ metric }) => measureWording(`validation_${name}`, metric));
    return [...new Set(kinds.map(({ title }) => title))].map((title) =>
      row(title, (run, i) =>
        kinds[i]?.title === title ? kinds[i].format(run.validation?.[name]) : "–",
      ),
    );
  };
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
            {paths
              .filter(nameOf)
              .map((path) =>
                row(nameOf(path) ?? "", (run, i) => settingText(run, path, wordings[i]), path),
              )}
          </Table.Tbody>
          <Table.Tbody className={classes.outcomes}>
            {scoreRows("cost")}
            {scoreRows("accuracy")}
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
