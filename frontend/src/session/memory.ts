/** What outlasts a reload. A tab keeps its own run and undo history; a new tab gets the last draft. */
import type { Spec } from "../api/types";
import { type Draft, useDraft } from "../draft/store";
import { wholeSpec } from "../settings/schema";
import { isProvisional, type Session, useSession } from "./store";

const KEY = "nablab-page";

interface Saved {
  draft: Draft;
  run?: { id: string; basis: Spec };
  previous?: Session["previous"];
}

export function rememberDraft(spec: Spec): void {
  const saved: Saved = { draft: { spec, past: [], future: [] } };
  localStorage.setItem(KEY, JSON.stringify(saved));
}

export function rememberTab(): void {
  const session = useSession.getState();
  const { run, basis, previous } = session;
  const kept = run && basis && !isProvisional(session) ? { id: run.id, basis } : undefined;
  const saved: Saved = { draft: useDraft.getState(), run: kept, previous };
  sessionStorage.setItem(KEY, JSON.stringify(saved));
}

export function recall(): Saved | null {
  const text = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
  if (!text) return null;
  try {
    const saved = JSON.parse(text) as Saved;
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
