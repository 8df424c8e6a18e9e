/** Whose locks the draft is under: an assignment's, or else a challenge's. */
import { useMe } from "../classroom/identity";
import { assignmentLocks, useWork } from "../classroom/student/assignment";
import { useLocks } from "../draft/locks";
import { useDraft } from "../draft/store";
import { challengeLocks, useAttempt } from "../lessons/attempt";
import { useSession } from "./store";

function applyLocks(): void {
  if (useSession.getState().setAside) return; // someone else's run is on show, wholly locked
  const [assigned, chosen] = [assignmentLocks(), challengeLocks()];
  const locks = assigned ?? chosen;
  if (JSON.stringify(locks) !== JSON.stringify(useLocks.getState())) useLocks.setState(locks, true);
}

export function followRules(): void {
  for (const store of [useMe, useWork, useAttempt, useDraft]) store.subscribe(applyLocks);
  applyLocks();
}
