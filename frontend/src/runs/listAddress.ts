/** What a list shows is in the address, as in `#/runs?search=moons&page=2`, so that Back finds it. */
import { useHash } from "@mantine/hooks";

const paramsOf = (hash: string) => new URLSearchParams(/\?.*/.exec(hash)?.[0]);

export const useListParams = () => paramsOf(useHash({ getInitialValueInEffect: false })[0]);

/** The present address with these parameters. An empty one is left out. */
export function linkWith(changes: Record<string, string>): string {
  const merged = Object.entries({ ...Object.fromEntries(paramsOf(location.hash)), ...changes });
  const query = new URLSearchParams(merged.filter(([, value]) => value)).toString();
  return location.hash.split("?")[0] + (query && `?${query}`);
}

/** Shows the first page of another selection, without a step for Back to undo. */
export function select(changes: Record<string, string>): void {
  location.replace(linkWith({ ...changes, page: "" }));
  // The browser's own event comes too late for a text field, whose caret would jump.
  dispatchEvent(new HashChangeEvent("hashchange"));
}
