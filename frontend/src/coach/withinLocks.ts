import type { Wire } from "../api/types";
import { isLocked, type Locks } from "../draft/locks";
import { getAt, setAt, toPath } from "../settings/paths";

type Repair = Pick<Wire["Finding"], "changes" | "extras" | "fix">;

/** The repair without those of its extras that are locked, unless nothing would be left. */
export function withinLocks<T extends Repair>(repair: T, locks: Locks | null): T {
  let { changes, fix } = repair;
  for (const [setting, words] of Object.entries(repair.extras)) {
    const path = toPath(setting);
    if (!locks || !isLocked(locks, path)) continue;
    changes = changes.filter((change) => change !== words);
    fix = setAt(fix, path, getAt(locks.spec, path));
  }
  return changes.length ? { ...repair, changes, fix } : repair;
}
