/** What outlasts a reload. A tab keeps its own run and undo history; a new tab gets the last draft. */
import { useDraft } from "../draft/store";
import { wholeSpec } from "../settings/schema";
import { isProvisional, useSession, type Workbench } from "./store";

let key: string | null = null;

/** Several people may use one browser in turn. The server's owner is "". */
export function rememberFor(person: string): void {
  key = `nablab-page${person && `-${person}`}`;
}

/** Drops what is kept of the present person, and keeps no more. */
export function forget(): void {
  for (const storage of [localStorage, sessionStorage]) if (key) storage.removeItem(key);
  key = null;
}

function keep(storage: Storage, workbench: Workbench): void {
  if (key) storage.setItem(key, JSON.stringify(workbench));
}

/** The user's own work, even while another's run is on show. */
export function workbench(): Workbench {
  const session = useSession.getState();
  const { run, basis, previous, setAside } = session;
  const kept = run && basis && !isProvisional(session) ? { id: run.id, basis } : undefined;
  return setAside ?? { draft: useDraft.getState(), run: kept, previous };
}

export function rememberDraft(): void {
  const { spec } = workbench().draft;
  keep(localStorage, { draft: { spec, past: [], future: [] } });
}

export const rememberTab = () => keep(sessionStorage, workbench());

export function recall(): Workbench | null {
  const text = key && (sessionStorage.getItem(key) ?? localStorage.getItem(key));
  if (!text) return null;
  try {
    const saved = JSON.parse(text) as Workbench;
    const { spec, past, future } = saved.draft;
    const draft = {
      spec: wholeSpec(spec),
      past: past.map(wholeSpec),
      future: future.map(wholeSpec),
    };
    return { ...saved, draft };
  } catch {
    return null; // saved by a nablab with other settings
  }
}
