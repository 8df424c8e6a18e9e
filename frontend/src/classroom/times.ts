/** The server keeps instants. Each person reads and types them in their own time zone. */
import type { Wire } from "../api/types";

/** With its year only if that isn't this one. */
function shown(instant: string): string {
  const time = new Date(instant);
  return time.toLocaleString("en", {
    year: time.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    weekday: "short",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });
}

export const ownZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone.replaceAll("_", " ");

/** "Due Fri, Mar 5, 5:00 PM GMT+1" */
export function timing({ status, opens, due }: Wire["Assignment"]): string {
  if (status === "closed") return "Closed";
  if (status === "scheduled" && opens) return `Opens ${shown(opens)}`;
  return due ? `Due ${shown(due)}` : "No due time";
}

/** To and from the value of an `<input type="datetime-local">`. */
export function toLocal(instant?: string | null): string {
  if (!instant) return "";
  const time = new Date(instant);
  return new Date(+time - 60_000 * time.getTimezoneOffset()).toISOString().slice(0, 16);
}

export const toInstant = (local: string) => (local ? new Date(local).toISOString() : null);
