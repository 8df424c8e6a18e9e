/** Settings that the draft must keep: those of an assignment or challenge, or all of someone else's run. */
import { create } from "zustand";
import type { Spec } from "../api/types";
import { differences, getAt, type Path, startsWith } from "../settings/paths";
import { isCosmetic } from "../settings/schema";

export interface Locks {
  spec: Spec;
  /** Each locks all that is under it but cosmetic settings. The empty path locks even those. */
  paths: Path[];
  reason: string;
  /** Finding the repair is then the task, so the coach keeps its own to itself. */
  isChallenge?: boolean;
}

export const useLocks = create<Locks | null>(() => null);

export const isLocked = (locks: Locks | null, path: Path) =>
  !!locks?.paths.some((lock) => startsWith(path, lock) && !(lock.length && isCosmetic(path)));

/** Why the setting can't be changed, or null if it can. */
export const useLockAt = (path: Path) =>
  useLocks((locks) => (locks && isLocked(locks, path) ? locks.reason : null));

/** The first locked place at which `spec` differs. */
export const breach = (locks: Locks | null, spec: Spec): Path | undefined =>
  locks?.paths
    .flatMap((lock) => differences(getAt(locks.spec, lock), getAt(spec, lock), lock))
    .find((path) => isLocked(locks, path));
