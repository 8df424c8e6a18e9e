import { Alert, Button, List, Text } from "@mantine/core";
import { useFileDialog, useWindowEvent } from "@mantine/hooks";
import { IconAlertCircle, IconCheck, IconTableImport } from "@tabler/icons-react";
import { useState } from "react";
import { Dialog } from "../ui/Dialog";
import { saveBlob } from "../ui/save";
import classes from "./export.module.css";
import { type Predictions, predictTable } from "./saving";

type Outcome = Predictions | Error | "working" | null;

/** A dialog that takes a table, and saves it with the predictions of that run. */
export function PredictTable({ run, onClose }: { run: string; onClose: () => void }) {
  return (
    <Dialog title="Predict a table" width={440} onClose={onClose}>
      <DropZone run={run} />
    </Dialog>
  );
}

function DropZone({ run }: { run: string }) {
  const [outcome, setOutcome] = useState<Outcome>(null);
  const [over, setOver] = useState(false);
  const files = useFileDialog({ multiple: false, resetOnOpen: true, onChange: take });

  function take(chosen: FileList | null) {
    if (!chosen?.[0] || outcome === "working") return;
    setOutcome("working");
    predictTable(run, chosen[0]).then((predictions) => {
      saveBlob(predictions.blob, predictions.name);
      setOutcome(predictions);
    }, setOutcome);
  }

  // The whole window takes the file, before the page behind can make a data set of it.
  function drag(event: DragEvent) {
    event.preventDefault();
    event.stopPropagation();
    setOver(event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer?.files ?? null);
  }
  useWindowEvent("dragover", drag, { capture: true });
  useWindowEvent("dragleave", drag, { capture: true });
  useWindowEvent("drop", drag, { capture: true });

  return (
    <>
      <div className={classes.zone} data-over={over || undefined}>
        <IconTableImport size={32} stroke={1.3} aria-hidden />
        <Text fw={500}>Drop a CSV, TSV or Excel file here</Text>
        <Text size="xs" c="dimmed">
          It needs the columns that the net was trained on. You get it back as CSV, with a
          prediction beside each row.
        </Text>
        <Button
          variant="light"
          mt={6}
          loading={outcome === "working"}
          onClick={files.open}
          data-autofocus
        >
          Choose a file
        </Button>
      </div>
      {outcome && outcome !== "working" && <Verdict outcome={outcome} />}
    </>
  );
}

function Verdict({ outcome }: { outcome: Predictions | Error }) {
  if (outcome instanceof Error) {
    return (
      <Alert className={classes.verdict} color="red" icon={<IconAlertCircle />}>
        {outcome.message}
      </Alert>
    );
  }
  return (
    <Alert className={classes.verdict} role="status" icon={<IconCheck />}>
      Saved {outcome.name}
      <List size="xs">
        {outcome.notes.map((note) => (
          <List.Item key={note}>{note}</List.Item>
        ))}
      </List>
    </Alert>
  );
}
