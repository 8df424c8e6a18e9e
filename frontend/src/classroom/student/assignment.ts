/** Which assignment the student is working on, if any, and so whose locks they are under. */
import { create } from "zustand";
import type { Spec, Wire } from "../../api/types";
import { breach, type Locks } from "../../draft/locks";
import { currentSpec, load } from "../../draft/store";
import { reset } from "../../session/controls";
import { toPath } from "../../settings/paths";
import { wholeSpec } from "../../settings/schema";
import { keptStore, tabStore } from "../../ui/kept";
import { useMe } from "../identity";

type Assignment = Wire["Assignment"];
type View = "list" | "instructions" | "hand in";

/** `id` is of the assignment that was opened last. */
export const useWork = tabStore("assignment", { id: "", working: false });
export const useSeen = keptStore("seen-assignments", { ids: [] as string[] });
export const useShown = create<{ view?: View; id?: string }>(() => ({}));

/** Opens a dialog, or with no view closes it. */
export const show = (view?: View, id?: string) => useShown.setState({ view, id });

export const isOpen = ({ assignment }: Wire["MyAssignment"]) => assignment.status === "open";
export const takesHandIn = ({ question, secret_test }: Assignment) => !!(question || secret_test);

/** The draft last seen under each assignment, so that going between two loses neither. */
const drafts = new Map<string, Spec>();

const locksOf = ({ spec, locked, title, challenge }: Assignment): Locks => ({
  spec: wholeSpec(spec),
  paths: locked.map(toPath),
  reason: `Locked by your instructor, for “${title}”.`,
  isChallenge: challenge !== null,
});

/** Undo brings back the draft before, once the assignment is left. */
export function startOver(assignment: Assignment, draft?: Spec): void {
  leave();
  load(draft ?? wholeSpec({ ...assignment.spec, name: "" }));
  reset();
  useWork.setState({ id: assignment.id, working: true });
}

/** A draft that still keeps the locks is the student's attempt, and stays. */
export function openAssignment(assignment: Assignment): void {
  const { id, instructions, goals, lesson } = assignment;
  const isNew = !useSeen.getState().ids.includes(id);
  if (isNew) useSeen.setState(({ ids }) => ({ ids: [...ids, id] }));
  if (lesson) return show("instructions", id);
  if (useWork.getState().id !== id || breach(locksOf(assignment), currentSpec()))
    startOver(assignment, drafts.get(id));
  else useWork.setState({ working: true });
  const hasMore = instructions || goals.length || takesHandIn(assignment);
  show(isNew && hasMore ? "instructions" : undefined, id);
}

export const leave = () => useWork.setState({ working: false });

/** Opening a lesson, a link or an old run may replace the draft, and that leaves the assignment. */
export function assignmentLocks(): Locks | null {
  const { id, working } = useWork.getState();
  const mine = useMe.getState().work.find((one) => one.assignment.id === id);
  if (!(working && mine && isOpen(mine))) return null;
  const locks = locksOf(mine.assignment);
  if (breach(locks, currentSpec())) {
    leave();
    return null;
  }
  drafts.set(id, currentSpec());
  return locks;
}

/** A student with no work in hand starts on the only assignment. Anyone else is asked first. */
export function offerAssignment(hasWork: boolean): void {
  const [only, ...others] = useMe.getState().work.filter(isOpen);
  if (!only || others.length || only.assignment.lesson || hasWork) return;
  useWork.setState({ id: "" });
  openAssignment(only.assignment);
}
