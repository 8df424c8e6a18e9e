/** Taking on a challenge, which locks whatever it keeps fixed. */
import { answer, api } from "../api/client";
import type { Wire } from "../api/types";
import { breach, type Locks } from "../draft/locks";
import { currentSpec } from "../draft/store";
import { dotted, getAt, type Path } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { openInPlayground } from "./parts";
import { useProgress } from "./progress";

/** The fewest paths that lock everything but `free`. */
function allBut(tree: unknown, free: string[], above: Path = []): Path[] {
  return Object.keys(tree as object).flatMap((key) => {
    const path = [...above, key];
    if (free.includes(dotted(path))) return [];
    const partly = free.some((one) => one.startsWith(`${dotted(path)}.`));
    return partly ? allBut(getAt(tree, [key]), free, path) : [path];
  });
}

export async function beginChallenge(challenge: Wire["ChallengeEntry"]): Promise<void> {
  const { id, title, goals, may_change } = challenge;
  // With its defaults filled in, like the specs that come back from runs and from the coach.
  const { spec } = await answer(api.POST("/api/check", { body: challenge.spec }));
  const locks = {
    spec: wholeSpec(spec),
    paths: allBut(spec, may_change),
    reason: `Locked for the challenge “${title}”. To leave it, press Challenge, at the top.`,
    isChallenge: true,
  };
  openInPlayground(spec);
  useProgress.setState({ attempt: { id, title, goals, locks } });
}

export const leaveChallenge = () => useProgress.setState({ attempt: null });

/** Opening another net, such as a link's or an old run's, leaves the challenge. */
export function challengeLocks(): Locks | null {
  const locks = useProgress.getState().attempt?.locks ?? null;
  if (!breach(locks, currentSpec())) return locks;
  leaveChallenge();
  return null;
}
