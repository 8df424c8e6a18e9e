/** Fetching pictures: of the run on show, kept current while they are in sight, and of its data. */
import { useDebouncedValue, useInViewport } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { use, useEffect, useId } from "react";
import { useShallow } from "zustand/shallow";
import { useCatalogue } from "../api/catalogue";
import { answer, api, hasStatus } from "../api/client";
import { queries, useApi } from "../api/queries";
import type { Run, Spec, Wire } from "../api/types";
import { useSession } from "../session/store";
import { usePhoto } from "./store";
import { OtherRunContext, useShownSpec } from "./subject";

interface Look<View> {
  step: number;
  wait: number;
  view: View;
}

/** Which run, and which of its steps: what every request for a picture holds. */
export type At = {
  params: { path: { id: string }; query: { step?: number } };
};

type Ask<View> = (at: At) => Parameters<typeof answer<Look<View>>>[0];

/** A picture or a refusal, with what was asked and how long to wait before asking it again. */
interface Reply<View> extends Partial<Look<View>> {
  question: string;
  moment: string;
  refusal?: string;
  restMs: number;
}

const RETRY_MS = 1500;
const STILL_MS = 200; // after a picture that showed no new step
const SHORTEST_REST_MS = 20;
const BETWEEN_QUESTIONS_MS = 60;
const SETTLE_MS = 30;
const LIVE = "live";

export const hasWeights = (run: Run | null): run is Run =>
  !!run && run.status !== "queued" && run.status !== "failed";

/** The run that the pictures are of. `moment` changes whenever a resting run has other weights. */
export function useShownRun() {
  const other = use(OtherRunContext)?.run;
  return useSession(
    useShallow((session) => {
      const run = other ?? session.run;
      const step = (other ? null : session.viewedStep) ?? undefined;
      const now = run?.status === "running" ? LIVE : `${run?.step} ${run?.status}`;
      const moment = step === undefined ? now : `${step}`;
      const trained = !!(step ?? run?.step);
      return {
        id: run?.id ?? "",
        step,
        moment,
        ready: hasWeights(run),
        trained,
        live: moment === LIVE,
      };
    }),
  );
}

/**
 * Spread the first result over a `Frame`, or give its `ref` to an element. `question` changes when
 * `ask` would ask for something else. The last picture stays until the next, or a refusal, has
 * come, and the third result is the question that it answers.
 */
export function useView<View>(ask: Ask<View>, question = "", gapMs = BETWEEN_QUESTIONS_MS) {
  const { id, step, moment, ready, live } = useShownRun();
  const { ref, inViewport } = useInViewport();
  const enabled = ready && inViewport;
  // The key leaves out the question, so that a pen's stroke has one request under way at a time.
  const queryKey = ["view", useId(), id];
  const { data, dataUpdatedAt, refetch } = useQuery({
    queryKey,
    async queryFn(): Promise<Reply<View>> {
      try {
        const look = await answer(ask({ params: { path: { id }, query: { step } } }));
        const still = look.step === queries.getQueryData<Reply<View>>(queryKey)?.step;
        const restMs = Math.max(1000 * look.wait, still ? STILL_MS : SHORTEST_REST_MS);
        return { ...look, question, moment, restMs };
      } catch (error) {
        if (hasStatus(error, 0)) throw error; // it is asked again until the server is back
        return { refusal: (error as Error).message, question, moment, restMs: RETRY_MS };
      }
    },
    enabled,
    refetchInterval: ({ state }) => live && state.data?.restMs,
    staleTime: Infinity,
    gcTime: 0,
    structuralSharing: false,
  });

  const outdated = enabled && !!data && (data.question !== question || data.moment !== moment);
  useEffect(() => {
    if (!outdated) return;
    const due = dataUpdatedAt + gapMs - Date.now();
    const timer = setTimeout(() => void refetch({ cancelRefetch: false }), due);
    return () => clearTimeout(timer);
  }, [outdated, data, dataUpdatedAt, refetch, gapMs]);

  return [{ ref, refusal: data?.refusal }, data?.view ?? null, data?.question] as const;
}

/** What an image net makes of the picked example, or of the person's own picture. */
export function useInside(full: boolean) {
  const body = { ...usePhoto(), full };
  return useView(
    (at) => api.POST("/api/runs/{id}/views/inside", { ...at, body }),
    JSON.stringify(body),
  );
}

/** The draft's data as pictures. Null until they come, and while the data isn't downloaded. */
export function usePreview(): Wire["Preview"] | null {
  const { data, seed, augmentation, loss } = useShownSpec();
  const wanted = JSON.stringify({ data, seed, augmentation, loss: { type: loss.type } });
  const [settled] = useDebouncedValue(wanted, SETTLE_MS);
  const atHand = useCatalogue(
    ({ datasets }) => !!datasets.find((one) => one.id === data.id)?.available,
  );
  // A refusal goes unshown: the setting at fault says why itself.
  const preview = useApi(
    ["preview", data.id, wanted],
    () => api.POST("/api/datasets/preview", { body: JSON.parse(wanted) as Spec }),
    {
      enabled: atHand && settled === wanted,
      gcTime: 0,
      staleTime: Infinity,
      placeholderData: (last, query) => (query?.queryKey[1] === data.id ? last : undefined),
    },
  );
  return preview.data ?? null;
}
