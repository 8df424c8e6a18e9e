import { Button, Group, Progress, Stack, Text, TextInput } from "@mantine/core";
import { useFileDialog } from "@mantine/hooks";
import { IconBrush, IconCamera, IconFileUpload } from "@tabler/icons-react";
import { useState } from "react";
import { MAX_MEGABYTES, openPlaygroundLink, upload } from "./actions";
import classes from "./own.module.css";
import { show, useOwn } from "./store";

/** The ways in: a file, photos, a painting and a link. */
export function AddData() {
  const progress = useOwn((own) => own.progress);
  const [link, setLink] = useState("");
  const files = useFileDialog({
    multiple: false,
    resetOnOpen: true,
    onChange: (chosen) => chosen?.[0] && void upload(chosen[0]),
  });
  if (progress) {
    return (
      <Stack gap="xs">
        <Text size="sm" role="status" truncate>
          {progress.message}
        </Text>
        <Progress
          aria-label="Upload"
          value={100 * (progress.share ?? 1)}
          animated={progress.share === null}
        />
        <Button variant="default" size="xs" ml="auto" onClick={progress.cancel}>
          Cancel
        </Button>
      </Stack>
    );
  }
  return (
    <Stack>
      <Refusal />
      <button type="button" className={classes.zone} onClick={files.open} data-autofocus>
        <IconFileUpload size={28} stroke={1.5} aria-hidden />
        <b>Choose a file, or drop one anywhere</b>
        <span>
          A table (CSV, XLSX, JSON), a zip with a folder of images for each class, NumPy arrays
          (.npz), or plain text. Up to {MAX_MEGABYTES} MiB.
        </span>
      </button>
      <Group grow gap="xs">
        <Button
          variant="default"
          px={8}
          leftSection={<IconCamera size={16} />}
          onClick={() => show("photos")}
        >
          Gather photos
        </Button>
        <Button
          variant="default"
          px={8}
          leftSection={<IconBrush size={16} />}
          onClick={() => show("paint")}
        >
          Paint points
        </Button>
      </Group>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void openPlaygroundLink(link);
        }}
      >
        <Group gap="xs" align="end" wrap="nowrap">
          <TextInput
            flex={1}
            label="TensorFlow Playground link"
            placeholder="Paste it here"
            value={link}
            onChange={(event) => setLink(event.target.value)}
          />
          <Button type="submit" variant="default" disabled={!link.trim()}>
            Open
          </Button>
        </Group>
      </form>
    </Stack>
  );
}

export function Refusal() {
  const refusal = useOwn((own) => own.refusal);
  return (
    refusal && (
      <p role="alert" className={classes.refusal}>
        {refusal}
      </p>
    )
  );
}
