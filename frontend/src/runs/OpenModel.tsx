import { Button, FileButton } from "@mantine/core";
import { useRef } from "react";
import { loadDatasets } from "../api/catalogue";
import { answer, api } from "../api/client";
import { useMe } from "../classroom/identity";
import { formWith } from "../data/own/sending";
import { linkToRun } from "../session/address";
import { useAction } from "../ui/action";

/** Makes a run of a saved model's file, and shows it. Students can't, as it could earn a mark. */
export function OpenModel() {
  const allowed = useMe(({ role }) => role === "owner");
  const chosen = useRef<File>(null);
  const forgetFile = useRef<() => void>(null);
  const { act, busy } = useAction(async () => {
    const file = chosen.current;
    if (!file) return;
    forgetFile.current?.(); // or choosing it again would do nothing
    const body = { body: { file: file.name }, bodySerializer: () => formWith(file, {}) };
    const run = await answer(api.POST("/api/models", body));
    await loadDatasets(); // one may now stand in for its examples
    location.hash = linkToRun(run.id);
  }, "That file can't be opened");

  if (!allowed) return null;
  const open = (file: File | null) => {
    chosen.current = file;
    act();
  };
  return (
    <FileButton resetRef={forgetFile} onChange={open}>
      {(props) => (
        <Button size="compact-sm" variant="default" loading={busy} {...props}>
          Open a model
        </Button>
      )}
    </FileButton>
  );
}
