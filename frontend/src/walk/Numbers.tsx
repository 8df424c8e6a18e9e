import type { Wire } from "../api/types";
import { css, diverging, useScheme } from "../theme/colours";
import { minus, shape } from "../ui/format";
import { Name } from "./Name";
import classes from "./walk.module.css";

const STRONGEST = 0.45; // of the colour scale, so that the digits stay easy to read

/** With enough digits to redo the sums by hand. */
function digits(value: number | null): string {
  if (value === null) return "overflow";
  const size = Math.abs(value);
  const plain = size >= 1e-3 && size < 1e4;
  const rounded = plain ? value.toFixed(size < 10 ? 4 : 1) : value.toExponential(1);
  return minus(Number.isInteger(value) && size < 1e5 ? String(value) : rounded);
}

/** An array's shape, and as many of its numbers as fit. */
export function Numbers({ excerpt, result }: { excerpt: Wire["Excerpt"]; result: boolean }) {
  const { name, values, min, max } = excerpt;
  const scheme = useScheme();
  const largest = Math.max(Math.abs(min ?? 0), Math.abs(max ?? 0)) || 1;
  const partial = values.flat().length < excerpt.shape.reduce((a, b) => a * b, 1);
  const tint = (value: number | null) =>
    css(diverging((STRONGEST * (value ?? 0)) / largest, scheme));
  return (
    <figure className={classes.numbers} aria-label={name} data-result={result || undefined}>
      <figcaption>
        <b>
          <Name name={name} />
        </b>
        {shape(excerpt.shape)}
        {partial && <span>[{excerpt.part}]</span>}
      </figcaption>
      <table>
        <tbody>
          {values.map((row, i) => (
            <tr key={i}>
              {row.map((value, j) => (
                <td key={j} style={{ background: tint(value) }}>
                  {digits(value)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {partial && (
        <small>
          {digits(min)} to {digits(max)}
        </small>
      )}
    </figure>
  );
}
