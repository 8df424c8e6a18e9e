import { Chip, NativeSelect, Slider, Switch, TextInput } from "@mantine/core";
import { useState } from "react";
import { roundValues } from "./roundValues";
import { NumberField } from "./NumberField";
import { getAt } from "./paths";
import { allows, choices, type Schema, switched } from "./schema";
import classes from "./settings.module.css";

export interface ControlProps {
  id: string;
  schema: Schema;
  value: unknown;
  invalid: boolean;
  onChange: (value: unknown) => void;
}

/** The input that suits a field's schema. */
export function Control(props: ControlProps) {
  const { id, schema, value, onChange } = props;
  if (allows(schema, "boolean")) {
    if (allows(schema, "string")) return <AutomaticSwitch {...props} />;
    return <Switch id={id} size="xs" checked={!!value} onChange={() => onChange(!value)} />;
  }
  if (allows(schema, "array")) return <Several {...props} />;
  if (choices(schema).size) return <Choice {...props} />;
  if (allows(schema, "string")) return <Words {...props} />;
  return (
    <>
      <ValueSlider {...props} />
      <NumberField {...props} value={value as number | null} />
    </>
  );
}

const AUTOMATIC_SWITCH = [
  { value: "auto", label: "Automatic" },
  { value: "true", label: "Yes" },
  { value: "false", label: "No" },
];

/** A switch that can also be left to the server. */
function AutomaticSwitch({ id, value, invalid, onChange }: ControlProps) {
  return (
    <NativeSelect
      id={id}
      size="xs"
      error={invalid}
      data={AUTOMATIC_SWITCH}
      value={String(value)}
      onChange={({ target }) =>
        onChange(target.value === "auto" ? "auto" : target.value === "true")
      }
    />
  );
}

/** What is typed counts on Enter or on leaving the field. */
function Words({ id, schema, value, onChange }: ControlProps) {
  const [typed, setTyped] = useState<string | null>(null);
  function commit() {
    if (typed !== null) onChange(typed);
    setTyped(null);
  }
  return (
    <TextInput
      id={id}
      size="xs"
      maxLength={allows(schema, "string")?.maxLength}
      value={typed ?? (value as string | null) ?? ""}
      onChange={({ target }) => setTyped(target.value)}
      onBlur={commit}
      onKeyDown={({ key }) => key === "Enter" && commit()}
    />
  );
}

const A_NUMBER = "number";

/** One of a list. Padding is such a choice, or else a number. */
function Choice({ id, schema, value, invalid, onChange }: ControlProps) {
  const data = [...choices(schema)].map(([name, { title }]) => ({
    value: name,
    label: title ?? name,
  }));
  if (allows(schema, "integer")) data.push({ value: A_NUMBER, label: "a number" });
  const isNumber = typeof value === "number";
  const chosen = isNumber ? A_NUMBER : String(schema.oneOf ? getAt(value, ["type"]) : value);
  const missing = value !== null && !data.some((one) => one.value === chosen); // a plug-in

  function choose(name: string) {
    if (schema.oneOf) onChange(switched(schema, value, name));
    else onChange(name === A_NUMBER ? 1 : name);
  }

  return (
    <>
      <NativeSelect
        id={id}
        size="xs"
        error={invalid}
        data={missing ? [...data, { value: chosen, label: chosen, disabled: true }] : data}
        value={chosen}
        onChange={(event) => choose(event.target.value)}
      />
      {isNumber && <NumberField schema={schema} value={value} onChange={onChange} />}
    </>
  );
}

function Several({ schema, value, onChange }: ControlProps) {
  const options = [...choices(allows(schema, "array")?.items ?? {})];
  const inOrder = (names: string[]) => options.map(([k]) => k).filter((k) => names.includes(k));
  return (
    <div role="group" aria-label={schema.title} className={classes.chips}>
      <Chip.Group
        multiple
        value={(value ?? []) as string[]}
        onChange={(names) => onChange(inOrder(names))}
      >
        {options.map(([name, { title }]) => (
          <Chip key={name} value={name} size="xs" radius="sm" icon={null}>
            {title}
          </Chip>
        ))}
      </Chip.Group>
    </div>
  );
}

/** A slider over the suggested values. A whole drag is one edit. */
function ValueSlider({ schema, value, onChange }: ControlProps) {
  const [held, setHeld] = useState<number | null>(null);
  const values = roundValues(schema);
  if (!values.length) return null;
  const resting = values.findLastIndex((one) => one <= Number(value));
  return (
    <Slider
      className={classes.slider}
      size="xs"
      thumbSize={12}
      thumbLabel={`${schema.title} slider`}
      max={values.length - 1}
      label={(index) => values[index]}
      value={held ?? Math.max(0, resting)}
      onChange={setHeld}
      onChangeEnd={(index) => {
        setHeld(null);
        onChange(values[index]);
      }}
    />
  );
}
