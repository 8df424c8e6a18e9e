/** Stores that the browser keeps. Several people may use one browser in turn, each with their own. */
import { create } from "zustand";
import { persist } from "zustand/middleware";

const switches: ((person: string) => void)[] = [];

export function keptStore<State extends object>(name: string, fresh: State) {
  const key = (person: string) => ["nablab", name, person].filter(Boolean).join("-");
  const merge = (saved: unknown) => ({ ...fresh, ...(saved as Partial<State>) });
  const store = create<State>()(persist(() => fresh, { name: key(""), merge }));
  switches.push((person) => {
    store.persist.setOptions({ name: key(person) });
    void store.persist.rehydrate();
  });
  return store;
}

/** From now on every kept store is this person's. The server's owner is "". */
export const keepFor = (person: string) => switches.forEach((switchTo) => switchTo(person));
