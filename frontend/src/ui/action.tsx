/** Work that a person asks for, done once however many times they click while it lasts. */
import { Button, type ButtonProps } from "@mantine/core";
import { type ComponentProps, useRef, useState } from "react";
import { report } from "./report";

/**
 * `act` suits onClick and onSubmit. With `failure`, a refusal is told in a notification of that
 * title. Without, it is left in `error`, for a form to show in place.
 */
export function useAction(work: () => unknown, failure?: string) {
  const underWay = useRef(false); // state would be a render too late
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();

  async function act(event?: { detail?: number; preventDefault(): void }) {
    event?.preventDefault();
    // Quick work is over before the second click of a double click, whose `detail` is 2.
    if (underWay.current || (event?.detail ?? 0) > 1) return;
    underWay.current = true;
    setBusy(true);
    setError(undefined);
    try {
      await work();
    } catch (refusal) {
      if (failure) report(failure, refusal);
      else setError((refusal as Error).message);
    }
    underWay.current = false;
    setBusy(false);
  }
  return { act: (event?: Parameters<typeof act>[0]) => void act(event), busy, error };
}

type Props = ButtonProps &
  Omit<ComponentProps<"button">, keyof ButtonProps | "onClick"> & {
    action: () => unknown;
    /** The title of the notification, should the action throw. */
    failure: string;
  };

/** It isn't disabled while it works, since a disabled button loses the keyboard's focus. */
export function ActionButton({ action, failure, ...rest }: Props) {
  const { act, busy } = useAction(action, failure);
  return <Button onClick={act} aria-busy={busy} {...rest} />;
}
