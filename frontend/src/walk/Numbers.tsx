import { ActionIcon } from "@mantine/core";
import { IconChevronLeft, IconChevronRight } from "@tabler/icons-react";
import { useState } from "react";
import type { Wire } from "../api/types";
import { css, diverging, useScheme } from "../theme/colours";
import { minus, shape } from "../ui/format";
import classes from "./walk.module.css";

const STRONGEST = 0.45; // of the colour scale, so that the digits stay easy to read
const MINUS_INFINITY = -3.4028235e38; // as the server writes it, since JSON has none

/** With four significant digits or more, which is enough to redo the sums by hand. */
function digits(value: number | null): string {
  if (value === null) return "overflow";
  if (value === MINUS_INFINITY) return "−∞";
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e5) return minus(String(value));
  if (size < 0.01 || size >= 1e4) return minus(value.toExponential(3));
  return minus(value.toPrecision(size < 1 ? 4 : 5));
}

/** A name from the server, such as "V_dW[1] new", with its subscript and its layer raised. */
export function Name({ name }: { name: string }) {
  const [, owner, letter, layer, when] = /^(?:(\w)_)?([^[ ]+)(\[.*\])?(.*)$/.exec(name) ?? [];
  const symbol = (
    <>
      <i>{letter}</i>
      {layer && <sup>{layer}</sup>}
    </>
  );
  return (
    <span>
      {owner && <i>{owner}</i>}
      {owner ? <sub>{symbol}</sub> : symbol}
      {when}
    </span>
  );
}

interface PagerProps {
  span: Wire["AxisSpan"];
  length: number;
  of?: string;
  onMove: (start: number) => void;
}

/** Moves along one axis: a page at a time, or to the index that is typed. */
export function Pager({ span: { axis, start, stop, step }, length, of, onMove }: PagerProps) {
  const [typed, setTyped] = useState<string | null>(null);
  const what = of ? `${axis} of ${of}` : axis;
  const move = (to: number) => onMove(Math.min(Math.max(to, 0), length - 1));
  function commit() {
    if (typed) move(Number(typed));
    setTyped(null);
  }
  const arrow = (label: string, Icon: typeof IconChevronLeft, to: number, spent: boolean) => (
    <ActionIcon
      variant="subtle"
      color="gray"
      size={24}
      aria-label={`${label} ${what}`}
      aria-disabled={spent} // it keeps the focus
      onClick={() => spent || move(to)}
    >
      <Icon size={14} />
    </ActionIcon>
  );
  return (
    <span className={classes.pager}>
      {axis}
      {arrow("Earlier", IconChevronLeft, start - step, start === 0)}
      <input
        aria-label={`First of the ${what}`}
        inputMode="numeric"
        style={{ width: `${String(length).length + 1.5}ch` }}
        value={typed ?? start}
        onChange={({ target }) => setTyped(target.value.replace(/\D/g, ""))}
        onBlur={commit}
        onKeyDown={({ key }) => key === "Enter" && commit()}
      />
      {stop - start > 1 && `to ${stop - 1}`}
      {arrow("Later", IconChevronRight, stop, stop === length)}
    </span>
  );
}

interface Props {
  excerpt: Wire["Excerpt"];
  result: boolean;
  onMove: (start: number[]) => void;
}

/** An array's shape, as many of its numbers as fit, and the way to the others. */
export function Numbers({ excerpt, result, onMove }: Props) {
  const { name, values, spans, min, max } = excerpt;
  const scheme = useScheme();
  const largest = Math.max(Math.abs(min ?? 0), Math.abs(max ?? 0)) || 1;
  const partial = values.flat().length < excerpt.shape.reduce((a, b) => a * b, 1);
  const tint = (value: number | null) =>
    css(diverging(STRONGEST * Math.max((value ?? 0) / largest, -1), scheme));
  const pagers = spans.map((span, axis) => {
    const length = excerpt.shape[axis] ?? 0;
    const move = (to: number) => onMove(spans.map(({ start }) => start).with(axis, to));
    const needed = span.axis !== "examples" && span.stop - span.start < length;
    return needed && <Pager key={axis} {...{ span, length }} of={name} onMove={move} />;
  });
  return (
    <figure className={classes.numbers} aria-label={name} data-result={result || undefined}>
      <figcaption>
        <b>
          <Name name={name} />
        </b>
        {shape(excerpt.shape)}
        {partial && <span>[{excerpt.part}]</span>}
      </figcaption>
      <div tabIndex={(values[0]?.length ?? 0) > 4 ? 0 : undefined /* on a phone it scrolls */}>
        <table>
          <tbody>
            {values.map((row, i) => (
              <tr key={i}>
                {row.map((value, j) => (
                  <td key={j} style={{ background: tint(value) }} title={String(value)}>
                    {digits(value)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {partial && (
        <footer>
          <small>
            {digits(min)} to {digits(max)}
          </small>
          {pagers}
        </footer>
      )}
    </figure>
  );
}
