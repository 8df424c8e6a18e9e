/** How far this person has come in the course. The server keeps it, so every tab agrees. */
import { useMutation, useQuery } from "@tanstack/react-query";
import { answer, api } from "../api/client";
import { queries, refetch } from "../api/queries";
import type { Wire } from "../api/types";
import { unless } from "../session/queue";
import { keptStore } from "../ui/kept";
import { report } from "../ui/report";

type Entries = Record<string, Wire["Progress"]>;

/** The entry that was open last, and the progress that version 0.1.0 kept in the browser. */
export const useBookmark = keptStore<{ open: string | null; entries: Entries }>("lessons", {
  open: null,
  entries: {},
});

/** A lesson's key is just its id. */
export const challengeKey = (id: string) => `challenge/${id}`;
export const exerciseKey = (id: string) => `exercise/${id}`;

export const linkTo = (key: string) => `#/lessons/${encodeURI(key)}`;

export const send = (entry: string, body: Wire["Progress"]) =>
  answer(api.PATCH("/api/progress/{entry}", { params: { path: { entry } }, body }));

async function fetchProgress(): Promise<Entries> {
  const stored = await answer(api.GET("/api/progress"));
  const { entries } = useBookmark.getState();
  const unsent = Object.entries(entries).filter(([key]) => !(key in stored));
  for (const [key, entry] of unsent) await send(key, entry).catch(unless(404, 422));
  if (Object.keys(entries).length) useBookmark.setState({ entries: {} });
  return { ...entries, ...stored };
}

export const useProgress = () =>
  useQuery({ queryKey: ["progress"], queryFn: fetchProgress, refetchOnWindowFocus: true });

/** One entry's progress, and a way to add to it that shows at once. */
export function useEntry(key: string) {
  const { mutate } = useMutation({
    mutationFn: (news: Wire["Progress"]) => send(key, news),
    scope: { id: "progress" }, // one at a time, in order
    networkMode: "always",
    onMutate(news) {
      void queries.cancelQueries({ queryKey: ["progress"] });
      queries.setQueryData<Entries>(["progress"], (all) => ({
        ...all,
        [key]: { ...all?.[key], ...news },
      }));
    },
    onError(error) {
      report("Your progress wasn’t saved", error);
      void refetch("progress");
    },
  });
  return [useProgress().data?.[key] ?? {}, mutate] as const;
}
