/** Commands go one at a time, in the order of the gestures, each on the run as it is at its turn. */
import { create } from "zustand";
import { hasStatus } from "../api/client";
import { report } from "../ui/report";
import { isActive, useSession } from "./store";

let queue = Promise.resolve();

/** How many commands are waiting or under way. With none, the run on show is the draft's. */
export const usePending = create<number>(() => 0);

export function inTurn(failure: string, task: () => Promise<void>): Promise<void> {
  usePending.setState((count) => count + 1);
  queue = queue
    .then(task)
    .catch((error: unknown) => {
      const { run } = useSession.getState();
      useSession.setState({ playing: !!run && isActive(run) });
      if (!hasStatus(error, 0, 401)) report(failure, error); // those two have states of their own
    })
    .then(() => usePending.setState((count) => count - 1));
  return queue;
}

/** Until the commands that have been given so far are done. */
export const commandsDone = () => queue;

/** It is dropped while someone else's run is on show, so that looking can't disturb that run. */
export const command = (failure: string, task: () => Promise<void>) =>
  inTurn(failure, async () => {
    if (!useSession.getState().setAside) await task();
  });

/** For `catch`: these refusals are to be expected. */
export const unless =
  (...statuses: number[]) =>
  (error: unknown): void => {
    if (!hasStatus(error, ...statuses)) throw error;
  };

/** The run may have ended, or been deleted, while the request was on its way. */
export const unlessTooLate = unless(404, 409);
