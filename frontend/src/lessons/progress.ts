/** How far the student has come. It is kept in the browser; outcomes never are. */
import type { Wire } from "../api/types";
import type { Locks } from "../draft/locks";
import { tabStore } from "../ui/kept";

export type Attempt = Pick<Wire["ChallengeEntry"], "id" | "title" | "goals">;

interface Entry {
  prediction?: string;
  /** The lesson's latest sweep, from which the server measures the outcome. */
  sweep?: string;
  hints?: number;
  done?: boolean;
}

interface Progress {
  /** The entry that was open last. */
  open: string | null;
  attempt: (Attempt & { locks: Locks }) | null;
  entries: Record<string, Entry>;
}

export const useProgress = tabStore<Progress>("lessons", {
  open: null,
  attempt: null,
  entries: {},
});

/** A lesson's key is just its id. */
export const challengeKey = (id: string) => `challenge/${id}`;

export const useEntry = (key: string) => useProgress(({ entries }) => entries[key]) ?? {};

export const note = (key: string, news: Entry) =>
  useProgress.setState(({ entries }) => ({
    entries: { ...entries, [key]: { ...entries[key], ...news } },
  }));

export const linkTo = (key: string) => `#/lessons/${encodeURI(key)}`;
