/** Saving written answers as they are typed. The browser keeps what the server doesn't have yet. */
import { create } from "zustand";
import { answer, api, aSecond, hasStatus } from "../../api/client";
import type { Wire } from "../../api/types";
import { keptStore } from "../../ui/kept";
import { refreshMe, useMe } from "../identity";

const TYPING_MS = 500;

/** By assignment. `replaces` is the version of the answer that the text was typed over. */
const useUnsaved = keptStore<{ texts: Record<string, { text: string; replaces: number }> }>(
  "unsaved-answers",
  { texts: {} },
);
const useRefusals = create<Record<string, string | undefined>>(() => ({}));
/** What this tab saved last, which the list of assignments may not have caught up with. */
const useSaved = create<Record<string, Wire["HandIn"]>>(() => ({}));
const saving = new Set<string>();

function keep(id: string, unsaved?: { text: string; replaces: number }): void {
  useUnsaved.setState(({ texts }) => {
    const others = Object.fromEntries(Object.entries(texts).filter(([key]) => key !== id));
    return { texts: unsaved ? { ...others, [id]: unsaved } : others };
  });
}

/** One request at a time, until the server has the latest text or refuses it. */
async function save(id: string): Promise<void> {
  if (saving.has(id)) return;
  saving.add(id);
  const unsaved = () => useUnsaved.getState().texts[id];
  useRefusals.setState({ [id]: undefined });
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS));
    const body = unsaved();
    if (!body) break;
    try {
      const request = { params: { path: { id } }, body };
      const saved = await answer(api.PUT("/api/classroom/me/assignments/{id}/answer", request));
      useSaved.setState({ [id]: saved });
      const text = unsaved()?.text ?? body.text;
      keep(id, text === body.text ? undefined : { text, replaces: saved.answer_version });
    } catch (error) {
      if (!hasStatus(error, 0)) {
        useRefusals.setState({ [id]: (error as Error).message });
        break;
      }
      await aSecond();
    }
  }
  saving.delete(id);
  void refreshMe();
}

/** Whatever a reload cut short. */
export function saveAnswers(): void {
  for (const { assignment } of useMe.getState().work)
    if (useUnsaved.getState().texts[assignment.id]) void save(assignment.id);
}

export function useAnswer({ assignment: { id }, hand_in }: Wire["MyAssignment"]) {
  const unsaved = useUnsaved(({ texts }) => texts[id]);
  const refusal = useRefusals((all) => all[id]);
  const own = useSaved((all) => all[id]);
  const saved = own && own.answer_version > hand_in.answer_version ? own : hand_in;
  const text = unsaved?.text ?? saved.answer;
  function write(text: string, replaces = unsaved?.replaces ?? saved.answer_version) {
    keep(id, { text, replaces });
    void save(id);
  }
  return {
    text,
    isSaved: !unsaved,
    refusal: unsaved && refusal,
    write,
    insist: () => write(text, saved.answer_version),
    discard: () => keep(id),
  };
}
