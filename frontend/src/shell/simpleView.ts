/** The simple view shows only the data, the layers, the rate, Play and the result. */
import { createContext, use } from "react";
import { create } from "zustand";
import { keptStore } from "../ui/kept";

/** For the introduction, whatever was chosen. */
export const AlwaysSimple = createContext(false);

const useAsked = create<boolean>(() => false);

/** Whether the person turned away from what was asked, and what that was. */
const useOverruled = keptStore<{ asked: boolean | null }>("view", { asked: null });

/** The instructor's choice. A student starts with it, and may switch. */
export const askForSimpleView = (simple: boolean) => useAsked.setState(simple, true);

export function useSimpleView(): boolean {
  const [asked, overruled] = [useAsked(), useOverruled()];
  return use(AlwaysSimple) || (overruled.asked === asked ? !asked : asked);
}

export function setSimpleView(simple: boolean): void {
  const asked = useAsked.getState();
  useOverruled.setState({ asked: simple === asked ? null : asked });
}
