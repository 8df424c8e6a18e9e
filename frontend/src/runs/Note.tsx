/** A run's note. The browser keeps what is typed until the server has it. */
import { Button, Group, Text, Textarea } from "@mantine/core";
import { answer, api, hasStatus, ofRun } from "../api/client";
import { refetch } from "../api/queries";
import type { Run, Wire } from "../api/types";
import { useAction } from "../ui/action";
import { Dialog } from "../ui/Dialog";
import { keptStore } from "../ui/kept";
import { runName } from "./names";

const LONGEST_NOTE = 10_000;

interface Unsaved {
  note: string;
  /** The saved note that it began from. */
  replaces: string;
}

export const useUnsavedNotes = keptStore<Partial<Record<string, Unsaved>>>("notes", {});

const keep = (id: string, unsaved?: Unsaved) => useUnsavedNotes.setState({ [id]: unsaved });

export const forgetNote = (id: string) => keep(id);

export async function annotate(id: string, body: Wire["Annotation"]): Promise<void> {
  await answer(api.PATCH("/api/runs/{id}/annotation", { ...ofRun(id), body }));
  await refetch("runs");
}

/** If the note has changed elsewhere meanwhile, both texts are put before the user. */
async function save(id: string, unsaved: Unsaved): Promise<void> {
  try {
    await annotate(id, unsaved);
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    const { note: theirs } = await answer(api.GET("/api/runs/{id}", ofRun(id)));
    if (theirs === unsaved.replaces) throw error;
    keep(id, { note: `${theirs}\n\n${unsaved.note}`.trim(), replaces: theirs });
    const both = "The note was changed elsewhere. Both texts are here now: edit them, and save.";
    throw new Error(both, { cause: error });
  }
  const { note } = useUnsavedNotes.getState()[id] ?? unsaved; // typing may have gone on
  keep(id, note === unsaved.note ? undefined : { note, replaces: unsaved.note });
}

export function NoteDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  const { id, note: saved = "" } = run;
  const unsaved = useUnsavedNotes((notes) => notes[id]);
  const { act, busy, error } = useAction(async () => {
    if (unsaved) await save(id, unsaved);
    onClose();
  });
  function discard() {
    forgetNote(id);
    onClose();
  }
  // Closing saves too. If that has failed, the text stays in the browser and the dialog may go.
  return (
    <Dialog title="Note" width={560} onClose={error ? onClose : act}>
      <Textarea
        data-autofocus
        autosize
        minRows={5}
        maxRows={16}
        dir="auto"
        label={runName(run)}
        labelProps={{ mb: 8, style: { overflowWrap: "anywhere" } }}
        placeholder="What did you try, and what did you learn?"
        value={unsaved?.note ?? saved}
        error={error}
        onChange={({ target }) =>
          keep(id, { note: target.value, replaces: unsaved?.replaces ?? saved })
        }
      />
      <Group mt="sm" gap="xs">
        <Text size="xs" c="dimmed" flex={1}>
          {(unsaved?.note.length ?? 0) > LONGEST_NOTE
            ? "A note holds at most 10,000 characters."
            : "It goes into the run’s report."}
        </Text>
        <Button variant="default" onClick={discard}>
          Cancel
        </Button>
        <Button onClick={act} aria-busy={busy}>
          Save
        </Button>
      </Group>
    </Dialog>
  );
}
