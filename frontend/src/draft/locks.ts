/** Settings that the draft must keep: those of an assignment or challenge, or all of someone else's run. */
import { create } from "zustand";
import type { Spec } from "../api/types";
import { differences, dotted, getAt, type Path, startsWith } from "../settings/paths";

/** These change what is shown, not what is learned. */
export const ALWAYS_FREE = ["name", "training.steps_per_second", "training.histogram_every"];

export interface Locks {
  spec: Spec;
  /** Each locks all that is under it. */
  paths: Path[];
  /** Those that stay free, though they are under a lock. */
  except: string[];
  reason: string;
  /** Finding the repair is then the task, so the coach keeps its own to itself. */
  isChallenge?: boolean;
}

export const useLocks = create<Locks | null>(() => null);

export const isLocked = (locks: Locks | null, path: Path) =>
  !!locks &&
  !locks.except.includes(dotted(path)) &&
  locks.paths.some((lock) => startsWith(path, lock));

/** Why the setting can't be changed, or null if it can. */
export const useLockAt = (path: Path) =>
  useLocks((locks) => (locks && isLocked(locks, path) ? locks.reason : null));

/** The first locked place at which `spec` differs. */
export const breach = (locks: Locks | null, spec: Spec): Path | undefined =>
  locks?.paths
    .flatMap((lock) => differences(getAt(locks.spec, lock), getAt(spec, lock), lock))
    .find((path) => !locks.except.includes(dotted(path)));
