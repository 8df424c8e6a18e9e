/** The score with its interval and a baseline, what it hides, and the final test. */
import { Button, Slider } from "@mantine/core";
import { useState } from "react";
import { answer, api, ofRun } from "../api/client";
import { queries, useApi } from "../api/queries";
import type { Wire } from "../api/types";
import { ActionButton } from "../ui/action";
import { Dialog } from "../ui/Dialog";
import { count, figure, percent, plural } from "../ui/format";
import { Frame } from "./Frame";
import { visible } from "./passage";
import { Lines } from "./Plot";
import classes from "./Scores.module.css";
import { useOutline, useTask } from "./subject";
import { useShownRun, useView } from "./useView";

type Evaluation = Wire["Evaluation"];

const MOST_ROWS = 20;

export function Scores() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/scores", at));
  const outline = useOutline();
  const some = view && view.examples < (outline?.validation_examples ?? 0) ? "the first " : "";
  const caption = (
    <>
      <span>{view && `On ${some}${counted(view, "validation")}.`}</span>
      {!!outline?.test_examples && <FinalTest />}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      {view && (
        <div className={classes.scroll} tabIndex={0} role="group" aria-label="Validation scores">
          <Breakdown of={view} />
        </div>
      )}
    </Frame>
  );
}

function counted({ examples, answers, baseline_is }: Evaluation, split: string): string {
  if (baseline_is === "random choice") return plural(answers, `${split} trial`);
  const steps = answers === examples ? "" : ` (${plural(answers, "step")})`;
  return plural(examples, `${split} example`) + steps;
}

const times = (number: number) => (number === 1 ? "once" : `${count(number)} times`);

/** The server counts each request, so the test scores are fetched by a press and by nothing else. */
function FinalTest() {
  const { id, step, trained, live } = useShownRun();
  const [shown, setShown] = useState<Wire["RunEvaluation"]>();
  const key = ["test openings", id];
  const openings = useApi(key, () => api.GET("/api/runs/{id}/evaluation/openings", ofRun(id)), {
    enabled: !!id,
    refetchOnWindowFocus: true,
  }).data?.test_openings;

  async function open() {
    const params = { path: { id }, query: { split: "test", step } } as const;
    const evaluation = await answer(api.GET("/api/runs/{id}/evaluation", { params }));
    queries.setQueryData(key, { test_openings: evaluation.test_openings });
    setShown(evaluation);
  }
  return (
    <span className={classes.final}>
      <ActionButton
        size="compact-xs"
        variant="light"
        disabled={!trained || live}
        action={open}
        failure="The test scores can’t be shown"
      >
        Final test
      </ActionButton>
      {openings !== undefined && (openings ? `opened ${times(openings)}` : "not opened yet")}
      {shown && (
        <Dialog title="Final test" width={440} onClose={() => setShown(undefined)}>
          <p className={classes.warning}>
            The net of step {count(shown.step)}, on {counted(shown, "test")}. You have opened this
            data’s test set {times(shown.test_openings)}. Choose settings by validation: each choice
            made by the test score makes it less honest.
          </p>
          <Breakdown of={shown} />
        </Dialog>
      )}
    </span>
  );
}

function Breakdown({ of }: { of: Evaluation }) {
  return (
    <div className={classes.scores}>
      <Headline of={of} />
      {of.baseline_rmse !== null && <Errors of={of} />}
      {of.targets && <ByTarget rows={of.targets} />}
      {of.classes && <ByClass rows={of.classes} tags={of.baseline_is === "commonest tags"} />}
      {of.roc && <Roc of={of} />}
    </div>
  );
}

const GUESSES: Partial<Record<Evaluation["baseline_is"], string>> = {
  "random choice": "a",
  "training examples": "the same distance for",
};

function Headline({
  of: { title, accuracy, interval, baseline, baseline_is },
}: {
  of: Evaluation;
}) {
  const metric = useTask()?.metric;
  const write = metric?.is_share ? percent : figure;
  const [low = accuracy ?? 0, high = accuracy ?? 0] = interval ?? [];
  const floor = Math.max(-1, Math.min(0, low, baseline ?? 0)); // R² has none of its own
  const isError = metric?.lower_is_better;
  const top = isError ? 1.1 * Math.max(high, accuracy ?? 0, baseline ?? 0) || 1 : 1;
  const place = (value: number) => `${(100 * Math.max(0, value - floor)) / (top - floor)}%`;
  const guess = GUESSES[baseline_is] ?? "always the";
  let verdict = "";
  if (interval && baseline !== null && (isError ? high >= baseline : low <= baseline)) {
    const worse = isError ? low > baseline : high < baseline;
    verdict = worse ? "The net does worse." : "The net isn’t clearly better.";
  }
  return (
    <div className={classes.headline}>
      <p>
        <span>
          <strong>{write(accuracy)}</strong> {title}
        </span>
        {interval && (
          <span>
            95% interval
            <br />
            <b>
              {write(low)} to {write(high)}
            </b>
          </span>
        )}
      </p>
      <div className={classes.scale} aria-hidden>
        {accuracy !== null && (
          <i style={{ left: place(low), right: `calc(100% - ${place(high)})` }} />
        )}
        {baseline !== null && <u style={{ left: place(baseline) }} />}
      </div>
      <span>
        <u /> Baseline <b>{write(baseline)}</b>: {guess} {baseline_is}. {verdict}
      </span>
    </div>
  );
}

const amount = (value?: number | null) =>
  value && value >= 100 && value < 1e12 ? count(value) : figure(value);

function Errors({ of }: { of: Evaluation }) {
  const rows = [
    ["Mean absolute error (MAE)", of.mae],
    ["Root mean square error (RMSE)", of.rmse],
    ["The baseline’s RMSE", of.baseline_rmse],
  ] as const;
  return (
    <table>
      <caption>In the target’s units.</caption>
      <tbody>
        {rows.map(([name, value]) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td>{amount(value)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function ByTarget({ rows }: { rows: Wire["TargetScores"][] }) {
  return (
    <table>
      <thead>
        <tr>
          <th scope="col">Target</th>
          <th scope="col">R²</th>
          <th scope="col" title="Mean absolute error">
            MAE
          </th>
          <th scope="col" title="Root mean square error">
            RMSE
          </th>
          <th scope="col" title="The baseline’s RMSE">
            Baseline
          </th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ name, r2, mae, rmse, baseline_rmse }) => (
          <tr key={name}>
            <th scope="row" title={name}>
              {name}
            </th>
            <td>{figure(r2)}</td>
            <td>{amount(mae)}</td>
            <td>{amount(rmse)}</td>
            <td>{amount(baseline_rmse)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function ByClass({ rows, tags }: { rows: Wire["ClassScores"][]; tags: boolean }) {
  const [limit, setLimit] = useState(MOST_ROWS);
  const present = rows.filter(({ examples }) => examples);
  const many = present.length > MOST_ROWS;
  const shown = many ? present.toSorted((a, b) => a.f1 - b.f1).slice(0, limit) : present;
  return (
    <table>
      {many && (
        <caption>
          The lowest F1 first: {count(shown.length)} of {count(present.length)}{" "}
          {tags ? "tags" : "classes"}.{" "}
          {shown.length < present.length && (
            <Button size="compact-xs" variant="subtle" onClick={() => setLimit(5 * limit)}>
              Show more
            </Button>
          )}
        </caption>
      )}
      <thead>
        <tr>
          <th scope="col">{tags ? "Tag" : "Class"}</th>
          <th scope="col" title="The share of those taken for this class that really are">
            Precision
          </th>
          <th scope="col" title="The share of this class that the net finds">
            Recall
          </th>
          <th scope="col" title="The harmonic mean of precision and recall">
            F1
          </th>
          <th scope="col">Count</th>
        </tr>
      </thead>
      <tbody>
        {shown.map(({ label, precision, recall, f1, examples }) => (
          <tr key={label}>
            <th scope="row" title={String(label)}>
              {visible(String(label))}
            </th>
            <td>{percent(precision)}</td>
            <td>{percent(recall)}</td>
            <td>{percent(f1)}</td>
            <td>{count(examples)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Roc({ of: { roc, auc, thresholds, classes: rows } }: { of: Evaluation }) {
  const [chosen, setChosen] = useState(50);
  const [at, [negative, positive] = []] = [thresholds?.[chosen], rows ?? undefined];
  if (!roc || !at || !negative || !positive) return null;
  const { threshold, true_positives: found, false_positives: alarms } = at;
  const [x, y] = [alarms / negative.examples, found / positive.examples];
  const right = found + negative.examples - alarms;
  const curve = roc.false_positive_rate.map((rate, i): [number, number] => [
    rate,
    roc.true_positive_rate[i] ?? 0,
  ]);
  const facts = {
    Precision: found + alarms ? found / (found + alarms) : null,
    Recall: y,
    F1: (2 * found) / (found + alarms + positive.examples),
    Accuracy: right / (negative.examples + positive.examples),
  };
  return (
    <div className={classes.roc}>
      <p>
        ROC for finding <b>{positive.label}</b>, with <b>AUC {figure(auc)}</b>
      </p>
      <div className={classes.curve}>
        <Lines
          lines={[
            {
              name: "guessing",
              colour: "var(--wire)",
              points: [
                [0, 0],
                [1, 1],
              ],
              dashed: true,
            },
            { name: "net", colour: "var(--accent)", points: curve },
            {
              name: "threshold",
              colour: "var(--validation)",
              points: [
                [x, y],
                [x, y],
              ],
              width: 9,
            },
          ]}
          across={[-0.03, 1.03]}
          up={[-0.05, 1.05]}
          names={["recall against false positive rate", ""]}
          label={`ROC curve: recall against the false positive rate. The area under it is ${figure(auc)}.`}
        />
      </div>
      <dl>
        {Object.entries(facts).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{percent(value)}</dd>
          </div>
        ))}
      </dl>
      <div className={classes.threshold}>
        Threshold
        <Slider
          size="sm"
          thumbLabel="Threshold"
          thumbValueText={threshold.toFixed(2)}
          label={null}
          value={chosen}
          onChange={setChosen}
        />
        <b>{threshold.toFixed(2)}</b>
      </div>
    </div>
  );
}
