/** Taking on a challenge, which locks whatever it keeps fixed. */
import { answer, api } from "../api/client";
import { refetch, useApi } from "../api/queries";
import type { Wire } from "../api/types";
import { breach, type Locks } from "../draft/locks";
import { currentSpec } from "../draft/store";
import { toPath } from "../settings/paths";
import { tabStore } from "../ui/kept";
import { report } from "../ui/report";
import { openInPlayground } from "./parts";
import { challengeKey, send, useProgress } from "./progress";

export type Attempt = Pick<Wire["ChallengeEntry"], "id" | "title" | "goals">;

/** The challenge that this tab's draft is an attempt at. */
export const useAttempt = tabStore<{ attempt: (Attempt & { locks: Locks }) | null }>("challenge", {
  attempt: null,
});

export const useChallenges = (enabled = true) =>
  useApi(["challenges"], () => api.GET("/api/challenges"), { enabled });

/** This tab's attempt, or else one that was begun elsewhere and never left. */
export function useChallengeUnderWay(): Attempt | undefined {
  const { attempt } = useAttempt();
  const entries = Object.entries(useProgress().data ?? {});
  const keys = entries.filter(([, one]) => one.attempting && !one.done).map(([key]) => key);
  const { data } = useChallenges(!attempt && keys.length > 0);
  return attempt ?? data?.challenges.find(({ id }) => keys.includes(challengeKey(id)));
}

/** The server keeps a challenge's repair to itself for as long as the challenge is under way. */
async function tellServer(id: string, attempting: boolean): Promise<void> {
  await send(challengeKey(id), { attempting });
  void refetch("progress");
  void refetch("findings");
}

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
  const earlier = useAttempt.getState().attempt;
  useAttempt.setState({ attempt: null });
  if (earlier) await tellServer(earlier.id, false);
  await tellServer(id, true);
  openInPlayground(spec);
  useAttempt.setState({ attempt: { id, title, goals, locks } });
}

export function leaveChallenge(id: string): void {
  useAttempt.setState({ attempt: null });
  tellServer(id, false).catch((error: unknown) => report("The challenge wasn’t left", error));
}

/** Opening another net, such as a link's or an old run's, leaves the challenge. */
export function challengeLocks(): Locks | null {
  const { attempt } = useAttempt.getState();
  if (!attempt) return null;
  if (!breach(attempt.locks, currentSpec())) return attempt.locks;
  leaveChallenge(attempt.id);
  return null;
}
