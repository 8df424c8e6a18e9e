import { useEffect, useEffectEvent, useReducer, useState } from "react";
import { hasStatus } from "../api/client";

/** Asks whenever `question` changes, and again every so often for as long as `isLive` says. */
export function useRefreshed<T>(
  question: string,
  ask: () => Promise<T>,
  isLive: (value: T) => boolean = () => false,
  everyMs = 0,
): { value?: T; error?: string; refresh: () => void } {
  const [latest, setLatest] = useState<{ question: string; value?: T; error?: string }>();
  const [round, refresh] = useReducer((last: number) => last + 1, 0);
  const askNow = useEffectEvent(ask);
  const goesOn = useEffectEvent(isLive);

  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    const later = () => {
      if (wanted) timer = window.setTimeout(() => (document.hidden ? later() : poll()), everyMs);
    };
    function poll() {
      askNow().then(
        (value) => {
          if (wanted) setLatest({ question, value });
          if (goesOn(value)) later();
        },
        (error: Error) => {
          if (hasStatus(error, 0))
            later(); // the server may come back
          else if (wanted) setLatest({ question, error: error.message });
        },
      );
    }
    poll();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [question, everyMs, round]);

  return { ...(latest?.question === question && latest), refresh };
}
