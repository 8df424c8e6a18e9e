import { useEffect, useEffectEvent, useState } from "react";
import { answer } from "./client";

interface Outcome<Body> {
  question: string;
  body?: Body;
  error?: string;
}

/** Asks whenever `question` changes. Until the answer comes, the last one stays, as `stale`. */
export function useAnswer<Body>(question: string, ask: () => Parameters<typeof answer<Body>>[0]) {
  const [outcome, setOutcome] = useState<Outcome<Body>>();
  const latest = useEffectEvent(ask);
  useEffect(() => {
    let wanted = true;
    answer(latest()).then(
      (body) => wanted && setOutcome({ question, body }),
      (error: Error) => wanted && setOutcome({ question, error: error.message }),
    );
    return () => void (wanted = false);
  }, [question]);
  return { body: outcome?.body, error: outcome?.error, stale: outcome?.question !== question };
}
