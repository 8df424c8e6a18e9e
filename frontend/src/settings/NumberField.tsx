import { IconMinus, IconPlus } from "@tabler/icons-react";
import { type KeyboardEvent, useState } from "react";
import { parseNumber } from "../ui/parseNumber";
import { report } from "../ui/report";
import { stepped } from "./roundValues";
import { allows, type Schema } from "./schema";
import classes from "./settings.module.css";

interface Props {
  id?: string;
  schema: Schema;
  value: number | null;
  invalid?: boolean;
  onChange: (value: number | null) => void;
}

function shown(value: number | null): string {
  if (value === null) return "";
  if (Number.isInteger(value)) return String(value);
  const recurring = Number(value.toPrecision(12)) !== value; // MNIST holds out a twelfth
  const short = recurring ? Number(value.toPrecision(2)) : value;
  return Math.abs(short) < 1e-4 ? short.toExponential() : String(short);
}

export function StepButton({ schema, value, onChange, by }: Props & { by: 1 | -1 }) {
  const next = stepped(schema, value, by);
  const Glyph = by > 0 ? IconPlus : IconMinus;
  return (
    <button
      type="button"
      tabIndex={-1} // the arrow keys do this in the field
      className={classes.step}
      aria-label={`${by > 0 ? "Increase" : "Decrease"} ${schema.title}`}
      disabled={next === undefined}
      onClick={() => next !== undefined && onChange(next)}
    >
      <Glyph size={13} aria-hidden />
    </button>
  );
}

/** A number to step through or type. What is typed counts on Enter or on leaving the field. */
export function NumberField(props: Props) {
  const { id, schema, value, invalid, onChange } = props;
  const [typed, setTyped] = useState<string | null>(null);

  function commit() {
    if (typed === null) return;
    setTyped(null);
    if (!typed.trim()) {
      if (allows(schema, "null")) onChange(null);
      return;
    }
    try {
      onChange(parseNumber(typed));
    } catch (error) {
      report(`${schema.title} wasn’t changed`, error);
    }
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter") commit();
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    setTyped(null);
    const next = stepped(schema, value, event.key === "ArrowUp" ? 1 : -1);
    if (next !== undefined) onChange(next);
  }

  return (
    <div className={classes.number} data-invalid={invalid || undefined}>
      <StepButton {...props} by={-1} />
      <input
        id={id}
        aria-label={schema.title}
        aria-invalid={invalid}
        inputMode="decimal"
        autoComplete="off"
        placeholder="not set"
        value={typed ?? shown(value)}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={commit}
        onKeyDown={onKeyDown}
      />
      <StepButton {...props} by={1} />
    </div>
  );
}
