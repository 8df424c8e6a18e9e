import { notifications } from "@mantine/notifications";

export async function copy(text: string, confirmation: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    notifications.show({ message: confirmation, withCloseButton: false });
  } catch {
    prompt("Copy this", text); // a page served without TLS has no clipboard
  }
}
