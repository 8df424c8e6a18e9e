/** Whether the student is working on the assignment, and so under its locks. */
import { create } from "zustand";
import type { Wire } from "../../api/types";
import { breach, type Locks } from "../../draft/locks";
import { currentSpec, load } from "../../draft/store";
import { reset } from "../../session/controls";
import { toPath } from "../../settings/paths";
import { wholeSpec } from "../../settings/schema";
import { tabStore } from "../../ui/kept";
import { useMe } from "../identity";

type Assignment = Wire["Assignment"];

/** `id` is of the assignment that was opened last. */
export const useWork = tabStore("assignment", { id: "", working: false });
export const useInstructionsOpen = create<boolean>(() => false);

const locksOf = ({ spec, locked, title, challenge }: Assignment): Locks => ({
  spec: wholeSpec(spec),
  paths: locked.map(toPath),
  reason: `Locked by your instructor, for “${title}”.`,
  isChallenge: challenge !== null,
});

/** With the assignment's own settings in the draft. Undo brings back those before, once it is left. */
export function startOver(assignment: Assignment): void {
  load(wholeSpec({ ...assignment.spec, name: "" }));
  reset();
  useWork.setState({ id: assignment.id, working: true });
}

/** A draft that already keeps the locks is the student's attempt, and stays. */
export function openAssignment(assignment: Assignment): void {
  const isNew = useWork.getState().id !== assignment.id;
  if (isNew || breach(locksOf(assignment), currentSpec())) startOver(assignment);
  else useWork.setState({ working: true });
  if (isNew && (assignment.instructions || assignment.goals.length))
    useInstructionsOpen.setState(true);
}

export const leave = () => useWork.setState({ working: false });

/** Opening a lesson, a link or an old run may replace the draft, and that leaves the assignment. */
export function assignmentLocks(): Locks | null {
  const [{ assignment }, { id, working }] = [useMe.getState(), useWork.getState()];
  const locks = working && assignment?.id === id ? locksOf(assignment) : null;
  if (!breach(locks, currentSpec())) return locks;
  leave();
  return null;
}

/** A student with no work in hand starts on the assignment. Anyone else is asked first. */
export function offerAssignment(hasWork: boolean): void {
  const { assignment } = useMe.getState();
  if (!assignment || hasWork) return;
  useWork.setState({ id: "" });
  openAssignment(assignment);
}
