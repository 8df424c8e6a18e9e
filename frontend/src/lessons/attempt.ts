/** Taking on a challenge, which locks whatever it keeps fixed. */
import { answer, api } from "../api/client";
import type { Wire } from "../api/types";
import { breach, type Locks } from "../draft/locks";
import { currentSpec } from "../draft/store";
import { toPath } from "../settings/paths";
import { tabStore } from "../ui/kept";
import { openInPlayground } from "./parts";

export type Attempt = Pick<Wire["ChallengeEntry"], "id" | "title" | "goals">;

/** The challenge that this tab's draft is an attempt at. */
export const useAttempt = tabStore<{ attempt: (Attempt & { locks: Locks }) | null }>("challenge", {
  attempt: null,
});

export async function beginChallenge(challenge: Wire["ChallengeEntry"]): Promise<void> {
  const { id, title, goals, locked } = challenge;
  // With its defaults filled in, like the specs that come back from runs and from the coach.
  const { spec } = await answer(api.POST("/api/check", { body: challenge.spec }));
  const locks = {
    spec,
    paths: locked.map(toPath),
    reason: `Locked for the challenge “${title}”. To leave it, press Challenge, at the top.`,
    isChallenge: true,
  };
  openInPlayground(spec);
  useAttempt.setState({ attempt: { id, title, goals, locks } });
}

export const leaveChallenge = () => useAttempt.setState({ attempt: null });

/** Opening another net, such as a link's or an old run's, leaves the challenge. */
export function challengeLocks(): Locks | null {
  const locks = useAttempt.getState().attempt?.locks ?? null;
  if (!breach(locks, currentSpec())) return locks;
  leaveChallenge();
  return null;
}
