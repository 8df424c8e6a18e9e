import { useState } from "react";

/** For a form: whether its request is on its way, and why the last one was refused. */
export function useAttempt() {
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  function attempt(work: () => Promise<unknown>) {
    setBusy(true);
    setRefusal(undefined);
    void work()
      .catch((error: Error) => setRefusal(error.message))
      .finally(() => setBusy(false));
  }
  return { busy, refusal, attempt };
}
