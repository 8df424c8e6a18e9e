/** A typed number, with a decimal point or comma. It throws on the rest, and on `1,000`. */
export function parseNumber(typed: string): number {
  const text = typed.trim();
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    const readings = [text.replace(",", ""), text.replace(",", ".")];
    throw new Error(`“${text}” can be read in two ways. Type ${readings.join(" or ")}.`);
  }
  const number = text ? Number(text.replace(",", ".")) : NaN;
  if (!Number.isFinite(number)) throw new Error(`“${text}” isn’t a number, such as 0.01 or 3e-4.`);
  return number;
}
