import { useEffect, useState } from "react";
import { useShallow } from "zustand/shallow";
import type { Run } from "../api/types";
import { isActive, useSession } from "../session/store";

/** An answer about the run on show: asked for now and then while it trains, and when it halts. */
export function usePolled<T>(ask: (run: Run) => Promise<T>, everyMs: number): T | undefined {
  const [id, restingAt] = useSession(
    useShallow(({ run }) => [run?.id, run && !isActive(run) && `${run.status} ${run.step}`]),
  );
  const [latest, setLatest] = useState<{ id: string; value: T }>();

  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    async function poll() {
      const { run } = useSession.getState();
      if (!run) return;
      if (restingAt || !document.hidden) {
        const value = await ask(run).catch(() => undefined); // the page says if it is offline
        if (wanted && value !== undefined) setLatest({ id: run.id, value });
      }
      if (wanted && !restingAt) timer = window.setTimeout(() => void poll(), everyMs);
    }
    void poll();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [ask, everyMs, id, restingAt]);

  return latest?.id === id ? latest?.value : undefined;
}
