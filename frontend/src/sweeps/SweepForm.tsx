import {
  Button,
  Group,
  Input,
  NativeSelect,
  SegmentedControl,
  Text,
  TextInput,
} from "@mantine/core";
import { IconPlus, IconWand, IconX } from "@tabler/icons-react";
import { useId, useState } from "react";
import { dataset } from "../api/catalogue";
import { answer, api, ApiError } from "../api/client";
import { useChecked } from "../draft/check";
import { isLocked, useLocks } from "../draft/locks";
import { useSpec } from "../draft/store";
import { recipe } from "../runs/names";
import { NumberField } from "../settings/NumberField";
import { toPath } from "../settings/paths";
import type { Schema } from "../settings/schema";
import { plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Panel } from "../ui/Panel";
import { valuesOf, type Variable, variables } from "./choices";
import { findRate, showSweep } from "./starting";
import classes from "./sweeps.module.css";

interface Row {
  path: string;
  typed: string;
}

const AMOUNT: Schema = {
  type: "integer",
  minimum: 1,
  "x-suggest": { min: 1, max: 100, log: true },
};

const rowFor = ({ path, suggestion }: Variable): Row => ({ path, typed: suggestion });

/** Sweeps the net that is in the playground. */
export function SweepForm() {
  const spec = useSpec();
  const filled = useChecked(({ blueprint }) => blueprint?.spec);
  const locks = useLocks();
  const offered = variables(filled ?? spec).filter(({ path }) => !isLocked(locks, toPath(path)));
  const first = offered.find(({ path }) => path === "optimizer.learning_rate") ?? offered[0];
  const [rows, setRows] = useState(first ? [rowFor(first)] : []);
  const [random, setRandom] = useState(false);
  const [samples, setSamples] = useState(20);
  const [seeds, setSeeds] = useState(isLocked(locks, ["seed"]) ? 1 : 5);
  const [error, setError] = useState<Error>();
  const [busy, setBusy] = useState(false);

  const vary = Object.fromEntries(rows.map(({ path, typed }) => [path, valuesOf(typed)]));
  const sizes = Object.values(vary).map((given) => ("count" in given ? given.count : given.length));
  const arms = random ? samples : sizes.reduce((product, size) => product * size, 1);
  const unused = offered.filter(({ path }) => !(path in vary));
  const problems = error instanceof ApiError ? error.problems : [];
  const faultAt = (path: string) => problems.find(({ loc }) => loc[1] === path)?.msg;

  function change(next: Row[]) {
    setRows(next);
    setError(undefined);
  }

  function start() {
    const body = { spec, vary, seeds, samples: random ? samples : null, name: "" };
    setBusy(true);
    void answer(api.POST("/api/sweeps", { body }))
      .then(showSweep, setError)
      .finally(() => setBusy(false));
  }

  function options(row: Row) {
    const free = offered.filter((one) => one.path === row.path || unused.includes(one));
    return [...new Set(free.map(({ group }) => group))].map((group) => ({
      group,
      items: free
        .filter((one) => one.group === group)
        .map(({ path, label }) => ({ value: path, label })),
    }));
  }

  const find = (
    <Button
      variant="light"
      size="compact-sm"
      leftSection={<IconWand size={15} />}
      disabled={isLocked(locks, ["optimizer", "learning_rate"])}
      onClick={() => void findRate()}
    >
      Find a learning rate
    </Button>
  );
  return (
    <Panel title="New sweep" actions={find}>
      <form className={classes.form} onSubmit={(event) => (event.preventDefault(), start())}>
        <Text size="sm" c="dimmed">
          Tries variations of the net in the playground: {dataset(spec.data.id)?.title} ·{" "}
          {recipe(spec)} · {plural(spec.training.epochs, "epoch")}
        </Text>
        {rows.map((row, i) => (
          <div key={i} className={classes.row}>
            <NativeSelect
              size="xs"
              aria-label={`Setting ${i + 1}`}
              data={options(row)}
              value={row.path}
              onChange={({ target }) => {
                const picked = offered.find(({ path }) => path === target.value);
                if (picked) change(rows.with(i, rowFor(picked)));
              }}
            />
            <TextInput
              size="xs"
              aria-label={`Values of setting ${i + 1}`}
              value={row.typed}
              error={faultAt(row.path)}
              onChange={({ target }) => change(rows.with(i, { ...row, typed: target.value }))}
            />
            <IconButton
              label={`Remove setting ${i + 1}`}
              icon={IconX}
              onClick={() => change(rows.toSpliced(i, 1))}
            />
          </div>
        ))}
        <Group gap="xs">
          <Button
            variant="default"
            size="compact-xs"
            leftSection={<IconPlus size={13} />}
            disabled={!unused.length}
            onClick={() => {
              const next = unused.find(({ path }) => /units|filters/.test(path)) ?? unused[0];
              if (next) change([...rows, rowFor(next)]);
            }}
          >
            Add a setting
          </Button>
          <Text size="xs" c="dimmed">
            List the values, or give a span such as “0.001 to 1”.
          </Text>
        </Group>
        <Group align="end" gap="sm">
          <Input.Wrapper size="xs" label="Combinations" labelElement="div">
            <SegmentedControl
              size="xs"
              display="flex"
              aria-label="Combinations"
              data={["Grid", "Random"]}
              value={random ? "Random" : "Grid"}
              onChange={(value) => setRandom(value === "Random")}
            />
          </Input.Wrapper>
          {random && <Amount label="Draws" value={samples} onChange={setSamples} />}
          <Amount label="Seeds" value={seeds} onChange={setSeeds} />
          <Button type="submit" size="xs" ml="auto" loading={busy}>
            Start {plural(arms * seeds, "run")}
          </Button>
        </Group>
        {error && !rows.some(({ path }) => faultAt(path)) && (
          <Input.Error role="alert">{error.message}</Input.Error>
        )}
      </form>
    </Panel>
  );
}

function Amount(props: { label: string; value: number; onChange: (value: number) => void }) {
  const id = useId();
  return (
    <Input.Wrapper id={id} size="xs" w={96} label={props.label}>
      <NumberField
        id={id}
        schema={{ title: props.label, ...AMOUNT }}
        value={props.value}
        onChange={(value) => props.onChange(Math.max(1, Math.round(value ?? 1)))}
      />
    </Input.Wrapper>
  );
}
