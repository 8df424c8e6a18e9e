import { beforeEach, expect, test, vi } from "vitest";
import { keepFor, keptStore, tabStore } from "./kept";

function storage(onWrite = (key: string): unknown => key) {
  const items = new Map<string, string>();
  return {
    getItem: (key: string) => items.get(key) ?? null,
    setItem: (key: string, text: string) => onWrite((items.set(key, text), key)),
  };
}

beforeEach(() => {
  const events = new EventTarget();
  vi.stubGlobal("window", {
    addEventListener: events.addEventListener.bind(events),
    localStorage: storage((key) =>
      events.dispatchEvent(Object.assign(new Event("storage"), { key })),
    ),
    sessionStorage: storage(),
  });
});

test("a second tab doesn't write back its old copy", () => {
  const inTab = () => keptStore("marks", { a: 0, b: 0 });
  const [first, second] = [inTab(), inTab()];
  first.setState({ a: 1 });
  second.setState({ b: 2 });
  expect(inTab().getState()).toEqual({ a: 1, b: 2 });
});

test("a tab's own state outlives another tab's, and a new tab gets the latest", () => {
  const open = () => tabStore("work", { id: "" });
  open().setState({ id: "first" });
  const { sessionStorage } = window;
  Object.assign(window, { sessionStorage: storage() });
  expect(open().getState().id).toBe("first");
  open().setState({ id: "second" });
  Object.assign(window, { sessionStorage });
  expect(open().getState().id).toBe("first");
});

test("each person gets back their own state, and none of another's", () => {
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
