/** A curve as an SVG path, in a box of 100 by 100 with the highest value at the top. */

/** It breaks where a value is missing. A curve that blows up leaves by the top of the box. */
export function sparkline(steps: number[], values: (number | null)[], top?: number): string {
  const known = values.filter((value) => value !== null);
  const ceiling = top ?? (Math.min(Math.max(...known), 4 * (known[0] ?? 0)) || 1);
  const [first = 0, last = 0] = [steps[0], steps.at(-1)];
  const x = (step: number) => (100 * (step - first)) / (last - first || 1);
  const y = (value: number) => Math.min(100, Math.max(0, 100 * (1 - value / ceiling)));
  return values
    .map((value, i) => {
      if (value === null) return "";
      const pen = values[i - 1] == null ? "M" : "L";
      return `${pen}${x(steps[i] ?? 0).toFixed(1)} ${y(value).toFixed(1)}`;
    })
    .join("");
}
