/** Settings in words. The server is their one owner, so the page and its messages agree. */
import { queryOptions, skipToken, useQuery } from "@tanstack/react-query";
import { answer, api, ofRun } from "../api/client";
import { useApi } from "../api/queries";
import type { Spec, Wire } from "../api/types";
import { useSession } from "../session/store";

/** By dotted path. */
export type Wording = Partial<Record<string, Wire["Wording"]>>;

export const wordingQuery = (spec?: Spec) =>
  queryOptions({
    queryKey: ["wording", spec],
    queryFn: spec
      ? (): Promise<Wording> => answer(api.POST("/api/wording", { body: spec }))
      : skipToken,
    staleTime: Infinity,
  });

/** Empty until the server has answered. */
export const useWording = (spec?: Spec): Wording => useQuery(wordingQuery(spec)).data ?? {};

/** What each of the `changes` of the run on show is called. */
export function useChangeLabels(): string[] {
  const id = useSession(({ run }) => run?.id ?? "");
  const count = useSession(({ run }) => run?.changes.length ?? 0);
  const { data = [] } = useApi(
    ["revisions", id, count],
    (signal) => api.GET("/api/runs/{id}/revisions", { ...ofRun(id), signal }),
    { enabled: count > 0, staleTime: Infinity },
  );
  return data.slice(1).map(({ label }) => label);
}
