/** Stores that the browser keeps. Several people may use one browser in turn, each with their own. */
import { create } from "zustand";
import { createJSONStorage, persist, type StateStorage } from "zustand/middleware";
import { report } from "./report";

const switches: ((person: string) => void)[] = [];

/** Reads from the first that has the item, and writes to all. */
const storageIn = (...storages: Storage[]): StateStorage => ({
  getItem: (key) => storages.map((one) => one.getItem(key)).find(Boolean) ?? null,
  setItem(key, text) {
    try {
      for (const one of storages) one.setItem(key, text);
    } catch (error) {
      report("The browser has no room to keep this, so a reload will lose it", error);
    }
  },
  removeItem: (key) => storages.forEach((one) => one.removeItem(key)),
});

function persisted<State extends object>(name: string, fresh: State, storage: () => StateStorage) {
  const key = (person: string) => ["nablab", name, person].filter(Boolean).join("-");
  const merge = (saved: unknown) => ({ ...fresh, ...(saved as Partial<State>) });
  const store = create<State>()(
    persist(() => fresh, { name: key(""), merge, storage: createJSONStorage(storage) }),
  );
  switches.push((person) => {
    store.persist.setOptions({ name: key(person) });
    void store.persist.rehydrate();
  });
  return store;
}

/** One state for all tabs. Each takes in the others' changes, so none writes back an old copy. */
export function keptStore<State extends object>(name: string, fresh: State) {
  const store = persisted(name, fresh, () => storageIn(window.localStorage));
  const catchUp = () => void store.persist.rehydrate();
  globalThis.window?.addEventListener("storage", ({ key }) => {
    if (key === store.persist.getOptions().name) catchUp();
  });
  // A page that Back or Forward revives has heard nothing meanwhile.
  globalThis.window?.addEventListener("pageshow", ({ persisted }) => persisted && catchUp());
  return store;
}

/** A state for each tab, as the draft is. A new tab starts with the one that was written last. */
export const tabStore = <State extends object>(name: string, fresh: State) =>
  persisted(name, fresh, () => storageIn(window.sessionStorage, window.localStorage));

/** From now on every kept store is this person's. The server's owner is "". */
export const keepFor = (person: string) => switches.forEach((switchTo) => switchTo(person));
