/** Numbers as the page shows them. */
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: number) => whole.format(value);

/** For tight places: 1,240 but 101K. */
export const shortCount = (value: number) => (value < 1e4 ? count(value) : compact.format(value));

export const plural = (value: number, noun: string) =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const minus = (text: string) => text.replaceAll("-", "−");

/** A measurement, in a width that seldom changes. */
export function figure(value: number | null | undefined): string {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e5)) return minus(value.toExponential(1));
  if (size >= 100) return minus(count(value));
  return minus(value.toFixed(size !== 0 && size < 1e-2 ? 4 : 3));
}

/** A value of any size, in few characters. */
export function brief(value: number): string {
  const size = Math.abs(value);
  const plain = size === 0 || (size >= 1e-4 && size < 1e4);
  return minus(plain ? String(Number(value.toPrecision(3))) : value.toExponential(1));
}

/** A setting's value, as it would be typed. */
export const typed = (value: number) =>
  value !== 0 && Math.abs(value) < 1e-4 ? value.toExponential() : String(value);

export const percent = (share: number | null | undefined) =>
  share == null ? "–" : `${(100 * share).toFixed(1)}%`;

/** For tight places: as `percent`, but certainty is 100%. */
export const chance = (share?: number) => percent(share).replace("100.0", "100");

export const shape = (sizes: readonly number[]) => sizes.join("×");

export function duration(seconds: number): string {
  if (seconds < 1) return `${count(1000 * seconds)} ms`; // small nets train in milliseconds
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

/** A title within a sentence. One like "R²" or "L2" keeps its capital. */
export const lowered = (title: string) =>
  title.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());

/** A name from the API as words: leaky_relu is "leaky relu". */
export const words = (name: string) => name.replaceAll("_", " ");
