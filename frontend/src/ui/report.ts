import { notifications } from "@mantine/notifications";

/** Tells the user that something they asked for didn't happen, and why. */
export function report(title: string, error: unknown): void {
  notifications.show({
    id: title,
    title,
    message: error instanceof Error ? error.message : String(error),
    color: "red",
    autoClose: 8000,
    closeButtonProps: { "aria-label": "Dismiss" },
  });
}
