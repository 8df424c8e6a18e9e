import { Alert, Button, Group, List, NativeSelect, Text } from "@mantine/core";
import { useFileDialog, useWindowEvent } from "@mantine/hooks";
import { IconAlertCircle, IconCheck, IconTableImport } from "@tabler/icons-react";
import { useState } from "react";
import type { Dataset } from "../api/types";
import { withChoices } from "../data/own/sending";
import type { Choices } from "../data/own/store";
import { Dialog } from "../ui/Dialog";
import { plural } from "../ui/format";
import { saveBlob } from "../ui/save";
import classes from "./export.module.css";
import { type Predictions, predictImages, predictTable } from "./saving";

type Outcome = Predictions | Error | "working" | null;

interface Props {
  run: string;
  /** The run's data set, if it is of images. */
  images?: Dataset;
}

/** A dialog that takes a table or images, and saves the predictions of that run. */
export function PredictTable({ onClose, ...props }: Props & { onClose: () => void }) {
  return (
    <Dialog
      title={props.images ? "Predict images" : "Predict a table"}
      width={440}
      onClose={onClose}
    >
      <DropZone {...props} />
    </Dialog>
  );
}

function DropZone({ run, images }: Props) {
  const [outcome, setOutcome] = useState<Outcome>(null);
  const [last, setLast] = useState<{ file?: File; choices: Choices }>({ choices: {} });
  const [over, setOver] = useState(false);
  const files = useFileDialog({ multiple: false, resetOnOpen: true, onChange: take });
  const unlabelled = images?.parts.unlabelled;

  function predict(file?: File, choices: Choices = {}) {
    if (outcome === "working") return;
    setOutcome("working");
    setLast({ file, choices });
    const asked = file && !images ? predictTable(run, file, choices) : predictImages(run, file);
    asked.then((predictions) => {
      saveBlob(predictions.blob, predictions.name);
      setOutcome(predictions);
    }, setOutcome);
  }

  function take(chosen: FileList | null) {
    if (chosen?.[0]) predict(chosen[0]);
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
        <Text fw={500}>
          {images ? "Drop an image, or a zip of them, here" : "Drop a CSV, Excel or JSON file here"}
        </Text>
        <Text size="xs" c="dimmed">
          {images
            ? "They may have any size. You get a CSV file with a prediction for each."
            : "It needs the columns that the net was trained on. You get it back as CSV, with a prediction beside each row. From a series’ past, you get its future."}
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
        {unlabelled && (
          <Button variant="subtle" size="xs" onClick={() => predict()}>
            Predict your {plural(unlabelled, "unlabelled image")}
          </Button>
        )}
      </div>
      {outcome && outcome !== "working" && (
        <Verdict
          outcome={outcome}
          onChoice={(more) => predict(last.file, withChoices(last.choices, more))}
        />
      )}
    </>
  );
}

function Verdict(props: { outcome: Predictions | Error; onChoice: (choices: Choices) => void }) {
  const { outcome, onChoice } = props;
  if (outcome instanceof Error) {
    return (
      <Alert className={classes.verdict} color="red" icon={<IconAlertCircle />}>
        {outcome.message}
      </Alert>
    );
  }
  const encodings = outcome.alternatives.flatMap(({ choices }) => choices.encoding ?? []);
  const others = outcome.alternatives.filter(({ choices }) => !choices.encoding);
  return (
    <Alert className={classes.verdict} role="status" icon={<IconCheck />}>
      Saved {outcome.name}
      <List size="xs">
        {outcome.notes.map((note) => (
          <List.Item key={note}>{note}</List.Item>
        ))}
      </List>
      <Group gap={6} mt={outcome.alternatives.length && "xs"}>
        {encodings.length > 0 && (
          <NativeSelect
            size="xs"
            aria-label="Encoding"
            data={encodings}
            onChange={({ target }) => onChoice({ encoding: encodings[target.selectedIndex] })}
          />
        )}
        {others.map(({ label, choices }) => (
          <Button key={label} variant="default" size="compact-xs" onClick={() => onChoice(choices)}>
            {label}
          </Button>
        ))}
      </Group>
    </Alert>
  );
}
