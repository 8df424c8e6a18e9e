import { useQuery } from "@tanstack/react-query";
import { useShallow } from "zustand/shallow";
import type { Run } from "../api/types";
import { isActive, useSession } from "./store";

/** An answer about the run on show: asked for every so often while it trains, and when it halts. */
export function useRunQuery<T>(
  name: string,
  ask: (run: Run, signal: AbortSignal) => Promise<T>,
  everyMs: number,
) {
  const [id, haltedAt] = useSession(
    useShallow(({ run }) => [run?.id, run && !isActive(run) && `${run.status} ${run.step}`]),
  );
  return useQuery({
    queryKey: [name, id, haltedAt],
    queryFn: ({ signal }) => ask(useSession.getState().run as Run, signal),
    enabled: id !== undefined,
    refetchInterval: !haltedAt && everyMs,
    gcTime: 0,
    placeholderData: (last, query) => (query?.queryKey[1] === id ? last : undefined),
  });
}
