/** Numbers as the page shows them. */
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: number) => whole.format(value);

/** For tight places: 1,240 but 101K. */
export const shortCount = (value: number) => (value < 1e4 ? count(value) : compact.format(value));

export const plural = (value: number, noun: string) =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** A measurement, in a width that seldom changes. */
export function figure(value: number | null | undefined): string {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e5)) return value.toExponential(1);
  return value.toFixed(size < 100 ? 3 : 0);
}

export const percent = (share: number | null | undefined) =>
  share == null ? "–" : `${(100 * share).toFixed(1)}%`;

export const shape = (sizes: readonly number[]) => sizes.join("×");

export function duration(seconds: number): string {
  if (seconds < 1) return `${count(1000 * seconds)} ms`; // small nets train in milliseconds
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

/** A name from the API as words: leaky_relu is "leaky relu". */
export const words = (name: string) => name.replaceAll("_", " ");
