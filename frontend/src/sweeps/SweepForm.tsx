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
import { lengthOf, recipe } from "../runs/names";
import { NumberField } from "../settings/NumberField";
import { toPath } from "../settings/paths";
import { useWording } from "../settings/wording";
import { useAction } from "../ui/action";
import { plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Panel } from "../ui/Panel";
import { ambiguity, valuesOf, type Variable, variables } from "./choices";
import { findRate, MAX_ARMS, MAX_FOLDS, MAX_SEEDS, showSweep } from "./starting";
import classes from "./sweeps.module.css";

interface Row {
  path: string;
  typed: string;
}

const rowFor = ({ path, suggestion }: Variable): Row => ({ path, typed: suggestion });

/** Sweeps the net that is in the playground. */
export function SweepForm() {
  const spec = useSpec();
  const filled = useChecked(({ blueprint }) => blueprint?.spec);
  const locks = useLocks();
  const wording = useWording(filled ?? spec);
  const offered = variables(filled ?? spec, wording).filter(
    ({ path }) => !isLocked(locks, toPath(path)),
  );
  const first = offered.find(({ path }) => path === "optimizer.learning_rate") ?? offered[0];
  const [rows, setRows] = useState(first ? [rowFor(first)] : []);
  const [random, setRandom] = useState(false);
  const [samples, setSamples] = useState(20);
  const [seeds, setSeeds] = useState(isLocked(locks, ["seed"]) ? 1 : 5);
  const [crossValidate, setCrossValidate] = useState(false);
  const [folds, setFolds] = useState(5);
  const [error, setError] = useState<Error>();

  const vary = Object.fromEntries(rows.map(({ path, typed }) => [path, valuesOf(typed)]));
  const sizes = Object.values(vary).map((given) => ("count" in given ? given.count : given.length));
  const arms = random ? samples : sizes.reduce((product, size) => product * size, 1);
  const unused = offered.filter(({ path }) => !(path in vary));
  const problems = error instanceof ApiError ? error.problems : [];
  /** The server names a setting by its path, as a script would. */
  const faultAt = (path: string) =>
    rows.reduce(
      (message, row) => message?.replaceAll(`${row.path} =`, `“${wording[row.path]?.name}” at`),
      problems.find(({ loc }) => loc[1] === path)?.msg,
    );

  function change(next: Row[]) {
    setRows(next);
    setError(undefined);
  }

  const { act: start, busy } = useAction(async () => {
    if (rows.some(({ typed }) => ambiguity(typed))) return;
    const sizes = { seeds, folds: crossValidate ? folds : null, samples: random ? samples : null };
    const body = { spec, vary, name: "", ...sizes };
    await answer(api.POST("/api/sweeps", { body })).then(showSweep, setError);
  });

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
    <Panel title="New sweep" help="sweeps" actions={find}>
      <form className={classes.form} onSubmit={start}>
        <Text size="sm" c="dimmed">
          Tries variations of the net in the playground: {dataset(spec.data.id)?.title} ·{" "}
          {recipe(spec)} · {lengthOf(spec)}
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
              error={ambiguity(row.typed) ?? faultAt(row.path)}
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
          <Either
            label="Combinations"
            options={["Grid", "Random"]}
            second={random}
            onChange={setRandom}
          />
          {random && <Amount label="Draws" max={MAX_ARMS} value={samples} onChange={setSamples} />}
          <Either
            label="Repeat on"
            options={["Seeds", "Folds"]}
            second={crossValidate}
            onChange={setCrossValidate}
          />
          {crossValidate ? (
            <Amount label="Folds" min={2} max={MAX_FOLDS} value={folds} onChange={setFolds} />
          ) : (
            <Amount label="Seeds" max={MAX_SEEDS} value={seeds} onChange={setSeeds} />
          )}
          <Button type="submit" size="xs" ml="auto" loading={busy}>
            Start {plural(arms * (crossValidate ? folds : seeds), "run")}
          </Button>
        </Group>
        {error && !rows.some(({ path }) => faultAt(path)) && (
          <Input.Error role="alert">{error.message}</Input.Error>
        )}
      </form>
    </Panel>
  );
}

interface EitherProps {
  label: string;
  options: [string, string];
  second: boolean;
  onChange: (second: boolean) => void;
}

const Either = ({ label, options, second, onChange }: EitherProps) => (
  <Input.Wrapper size="xs" label={label} labelElement="div">
    <SegmentedControl
      size="xs"
      display="flex"
      aria-label={label}
      data={options}
      value={options[Number(second)]}
      onChange={(value) => onChange(value === options[1])}
    />
  </Input.Wrapper>
);

interface AmountProps {
  label: string;
  min?: number;
  max: number;
  value: number;
  onChange: (value: number) => void;
}

function Amount({ label, min = 1, max, value, onChange }: AmountProps) {
  const id = useId();
  const suggest = { min, max: Math.min(max, 100), log: true };
  return (
    <Input.Wrapper id={id} size="xs" w={96} label={label}>
      <NumberField
        id={id}
        schema={{ title: label, type: "integer", minimum: min, maximum: max, "x-suggest": suggest }}
        value={value}
        onChange={(typed) => onChange(Math.max(min, Math.min(Math.round(typed ?? min), max)))}
      />
    </Input.Wrapper>
  );
}
