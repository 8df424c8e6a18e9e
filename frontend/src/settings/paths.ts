/** Places in a spec, such as ["layers", 0, "units"]. Nothing here changes its argument. */
export type Path = readonly (string | number)[];

type Container = Record<string | number, unknown>;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const dotted = (path: Path) => path.join(".");

export const toPath = (text: string) =>
  text.split(".").map((key) => (/^\d+$/.test(key) ? Number(key) : key));

export const startsWith = (path: Path, start: Path) => start.every((key, i) => key === path[i]);

export const getAt = (root: unknown, path: Path): unknown =>
  path.reduce((value, key) => (value as Container | null | undefined)?.[key], root);

export function setAt<T>(root: T, [key, ...rest]: Path, value: unknown): T {
  if (key === undefined) return value as T;
  const inner = setAt(getAt(root, [key]), rest, value);
  return (Array.isArray(root) ? root.with(Number(key), inner) : { ...root, [key]: inner }) as T;
}

/** `onto`, with what `from` has at these places. */
export const copied = <T>(paths: Path[], from: unknown, onto: T) =>
  paths.reduce((part, path) => setAt(part, path, getAt(from, path)), onto);

/** Where two specs differ. A list, or an object whose `type` differs, counts as one place. */
export function differences(before: unknown, after: unknown, path: Path = []): Path[] {
  if (isObject(before) && isObject(after) && before.type === after.type) {
    const keys = Object.keys({ ...before, ...after });
    return keys.flatMap((key) => differences(before[key], after[key], [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.some((item, i) => differences(item, after[i]).length) ? [path] : [];
  }
  return before === after ? [] : [path];
}
