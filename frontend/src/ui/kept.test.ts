import { expect, test, vi } from "vitest";
import { keepFor, keptStore } from "./kept";

test("each person gets back their own state, and none of another's", () => {
  const items = new Map<string, string>();
  const localStorage = {
    getItem: (key: string) => items.get(key) ?? null,
    setItem: (key: string, text: string) => items.set(key, text),
  };
  vi.stubGlobal("window", { localStorage });
  const store = keptStore("marks", { done: 0 });
  store.setState({ done: 1 });
  keepFor("ada");
  expect(store.getState().done).toBe(0);
  store.setState({ done: 2 });
  keepFor("");
  expect(store.getState().done).toBe(1);
  keepFor("ada");
  expect(store.getState().done).toBe(2);
});
