/** What outlasts a reload. A tab keeps its own run and undo history; a new tab gets the last draft. */
import { useDraft } from "../draft/store";
import { wholeSpec } from "../settings/schema";
import { usePending } from "./queue";
import { isProvisional, useSession, type SavedWork } from "./store";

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

function keep(storage: Storage, work: SavedWork): void {
  if (key) storage.setItem(key, JSON.stringify(work));
}

/** The user's own work, even while another's run is on show. */
export function savedWork(): SavedWork {
  const { run, basis, startedHere, fork, previous, setAside } = useSession.getState();
  const kept = run && !isProvisional(run) ? { id: run.id, basis, startedHere, fork } : undefined;
  return setAside ?? { draft: useDraft.getState(), run: kept, previous };
}

export function rememberDraft(): void {
  const { spec } = savedWork().draft;
  keep(localStorage, { draft: { spec, past: [], future: [] } });
}

/** While commands are under way, the run on show may be another draft's. */
export function rememberTab(): void {
  const work = savedWork();
  keep(sessionStorage, usePending.getState() ? { ...work, run: undefined } : work);
}

export function recall(): SavedWork | null {
  const text = key && (sessionStorage.getItem(key) ?? localStorage.getItem(key));
  if (!text) return null;
  try {
    const saved = JSON.parse(text) as SavedWork;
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
