/** Keeps a picture of the run on show current: one request at a time, and only while in sight. */
import { use, useEffect, useEffectEvent, useRef, useState } from "react";
import { useCatalogue } from "../api/catalogue";
import { answer, api, hasStatus, useConnection } from "../api/client";
import type { Run, Spec, Wire } from "../api/types";
import { useSession } from "../session/store";
import { usePicked, useRefusal } from "./store";
import { heldOut, OtherRunContext, useOutline, useShownSpec } from "./subject";

interface Look<View> {
  step: number;
  wait: number;
  view: View;
}

/** Which run, and which of its steps: what every request for a picture holds. */
type At = {
  params: { path: { id: string }; query: { step?: number } };
};

type Ask<View> = (at: At) => Parameters<typeof answer<Look<View>>>[0];

const RETRY_MS = 1500;
const STILL_MS = 200; // after a picture that showed no new step
const BETWEEN_QUESTIONS_MS = 60;

export const hasWeights = (run: Run | null): run is Run =>
  !!run && run.status !== "queued" && run.status !== "failed";

/**
 * Give the first result to an element as its `ref`. `question` changes when `ask` would ask for
 * something else; the last picture stays until the next has come. The last result is why the
 * server refused the latest question, if it did.
 */
export function useView<View>(ask: Ask<View>, question = "") {
  const other = use(OtherRunContext)?.run;
  const id = useSession(({ run }) => (other ?? run)?.id);
  const [element, setElement] = useState<Element | null>(null);
  const [seen, setSeen] = useState<{ id: string; question: string; view: View } | null>(null);
  const [refusal, setRefusal] = useState<string | null>(null);
  const current = useEffectEvent(() => ({ ask, question }));
  const wake = useRef(() => {});

  useEffect(() => {
    if (!id || !element) return;
    const life = new AbortController();
    let [busy, inSight, failed, answered, due] = [false, false, false, 0, 0];
    let last = { question: "", moment: "" };
    let timer: number | undefined;
    let shownStep: number | undefined;

    async function look() {
      clearTimeout(timer);
      const { run, viewedStep } = other ? { run: other, viewedStep: null } : useSession.getState();
      if (busy || life.signal.aborted || !inSight || document.hidden) return;
      if (!hasWeights(run) || run.id !== id) return;
      const { ask, question } = current();
      const running = run.status === "running" && viewedStep === null;
      const moment = viewedStep === null ? `${run.step} ${run.status}` : `${viewedStep}`;
      // A live run's step is told only a few times a second, and its pictures can move faster.
      const live = running && !failed;
      if (!live && question === last.question && moment === last.moment) return;
      const urgent = question !== last.question || (!running && !failed);
      const early = (urgent ? answered + BETWEEN_QUESTIONS_MS : due) - performance.now();
      if (early > 0) return void (timer = window.setTimeout(() => void look(), early));
      busy = true;
      try {
        const params = { path: { id: run.id }, query: { step: viewedStep ?? undefined } };
        const { step, wait, view } = await answer(ask({ params }));
        if (life.signal.aborted) return;
        setSeen({ id: run.id, question, view });
        // A picture that was kept from an earlier step has to be asked for again.
        last = { question, moment: viewedStep === null && step < run.step ? "" : moment };
        failed = false;
        useRefusal.setState(null, true);
        setRefusal(null);
        due = performance.now() + Math.max(1000 * wait, step === shownStep ? STILL_MS : 0);
        shownStep = step;
      } catch (error) {
        last = { question, moment: hasStatus(error, 0, 401) ? "" : moment };
        failed = true;
        setRefusal((error as Error).message);
        if (!life.signal.aborted) useRefusal.setState((error as Error).message, true);
        due = performance.now() + RETRY_MS;
      }
      [busy, answered] = [false, performance.now()];
      void look();
    }

    wake.current = () => void look();
    const sight = new IntersectionObserver((entries) => {
      inSight = !!entries.at(-1)?.isIntersecting;
      void look();
    });
    sight.observe(element);
    document.addEventListener("visibilitychange", wake.current, life);
    const unsubscribe = useSession.subscribe(wake.current);
    return () => {
      life.abort();
      sight.disconnect();
      unsubscribe();
    };
  }, [id, element, other]);

  useEffect(() => wake.current(), [question]);
  const shown = seen?.id === id ? seen : null;
  return [setElement, shown?.view ?? null, shown?.question, refusal] as const;
}

/** The example that is picked, within what the data has. */
export function useExample(): number {
  const outline = useOutline();
  return usePicked(({ example }) => example) % (outline ? heldOut(outline) : 1);
}

/** What an image net makes of the picked example or drawing. */
export function useInside(full: boolean) {
  const body = { example: useExample(), strokes: usePicked(({ strokes }) => strokes), full };
  return useView(
    (at) => api.POST("/api/runs/{id}/views/inside", { ...at, body }),
    JSON.stringify(body),
  );
}

const SETTLE_MS = 30;

/** The draft's data as pictures. Null until they come, and while the data isn't downloaded. */
export function usePreview(): Wire["Preview"] | null {
  const { data, seed, augmentation, loss } = useShownSpec();
  const { id } = data;
  const body = JSON.stringify({ data, seed, augmentation, loss: { type: loss.type } });
  const atHand = useCatalogue(({ datasets }) => datasets.find((one) => one.id === id)?.available);
  const online = useConnection() === "online";
  const [seen, setSeen] = useState<{ id: string; preview: Wire["Preview"] } | null>(null);
  useEffect(() => {
    if (!atHand || !online) return;
    let wanted = true;
    const timer = setTimeout(() => {
      answer(api.POST("/api/datasets/preview", { body: JSON.parse(body) as Spec })).then(
        (preview) => wanted && setSeen({ id, preview }),
        () => {}, // the setting at fault says why itself
      );
    }, SETTLE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [id, body, atHand, online]);
  return seen?.id === id ? seen.preview : null;
}
