import { Button, Group, Stack, Text, TextInput } from "@mantine/core";
import { useFileDialog } from "@mantine/hooks";
import {
  IconArrowBackUp,
  IconCamera,
  IconFolder,
  IconPhotoPlus,
  IconPlus,
  IconTrash,
} from "@tabler/icons-react";
import { type DragEvent, useCallback, useEffect, useState } from "react";
import { ActionButton } from "../../ui/action";
import { plural } from "../../ui/format";
import { IconButton } from "../../ui/IconButton";
import { dropped, type Found, useCamera } from "../../ui/photos";
import { Refusal } from "./AddData";
import classes from "./photos.module.css";
import * as photoSet from "./photoSet";

const FRAME_MS = 150;
const MOST_FRAMES = 200; // of one recording, should the button's release go unheard
const THUMBNAILS = 8;

const chosen = (files: FileList | null): Found[] =>
  [...(files ?? [])].map((file) => ({
    file,
    folders: file.webkitRelativePath.split("/").slice(0, -1),
  }));

/** Name some classes, and give each its images: from files, from folders or from the camera. */
export function Photos() {
  const [{ classes: all }, reading] = [photoSet.usePhotoSet(), photoSet.useReading()];
  const { ref, wanted, on, problem, frame, start, stop } = useCamera();
  const folder = useFileDialog({
    directory: true,
    resetOnOpen: true,
    onChange: (files) => photoSet.addFound(chosen(files)),
  });
  const obstacle = reading ? `Reading ${plural(reading, "image")}` : photoSet.obstacle(all);
  const once = all.some(({ batches }) => batches.length === 1 && batches[0]?.recorded);
  const advice =
    once && "Record each class twice or more, so that one recording can score the net.";
  return (
    <Stack gap="sm">
      <div className={classes.photos}>
        <div className={classes.sources}>
          <div className={classes.camera}>
            <IconCamera size={32} stroke={1.3} aria-hidden />
            <video ref={ref} muted playsInline aria-label="Camera" data-on={wanted} />
          </div>
          <Button variant={wanted ? "default" : "light"} size="xs" onClick={wanted ? stop : start}>
            {wanted ? "Stop camera" : "Use camera"}
          </Button>
          <Button
            variant="default"
            size="xs"
            leftSection={<IconFolder size={15} />}
            onClick={folder.open}
          >
            Choose a folder
          </Button>
          <Text size="xs" c={problem ? "var(--mantine-color-error)" : "dimmed"} role="status">
            {problem ?? "Drop images on a class, or drop a folder for each class."}
          </Text>
        </div>
        <Stack gap={8}>
          {all.map((one, i) => (
            <ClassRow key={one.id} one={one} number={i + 1} frame={on ? frame : undefined} />
          ))}
          <Button
            variant="subtle"
            size="xs"
            leftSection={<IconPlus size={15} />}
            onClick={photoSet.addClass}
          >
            Add a class
          </Button>
        </Stack>
      </div>
      <Refusal />
      <Group justify="space-between" wrap="nowrap">
        <Text size="sm" c="dimmed" role="status">
          {obstacle ?? advice}
        </Text>
        <ActionButton
          action={photoSet.makeDataSet}
          failure="The photos can't be used"
          disabled={!!obstacle}
          flex="none"
        >
          Use these photos
        </ActionButton>
      </Group>
    </Stack>
  );
}

interface RowProps {
  one: photoSet.PhotoClass;
  number: number;
  /** While the camera is on. */
  frame?: () => Promise<Blob | null>;
}

function ClassRow({ one, number, frame }: RowProps) {
  const { id, name, batches } = one;
  const files = useFileDialog({
    resetOnOpen: true,
    onChange: (picked) => photoSet.addFound(chosen(picked), id),
  });
  function onDrop(event: DragEvent) {
    event.preventDefault();
    void dropped(event.dataTransfer).then((found) => photoSet.addFound(found, id));
  }
  const images = photoSet.imagesOf([one]);
  const recordings = batches.filter(({ recorded }) => recorded).length;
  return (
    <div
      role="group"
      aria-label={`Class ${number}`}
      className={classes.row}
      onDragOver={(event) => event.preventDefault()}
      onDrop={onDrop}
    >
      <Group gap={4} wrap="nowrap">
        <TextInput
          flex={1}
          size="xs"
          aria-label="Name"
          maxLength={60}
          value={name}
          onChange={({ target }) => photoSet.changeClass(id, () => ({ name: target.value }))}
        />
        {frame && <Record classId={id} frame={frame} />}
        <IconButton label="Add images" icon={IconPhotoPlus} onClick={files.open} />
        <IconButton
          label="Take back the last ones"
          icon={IconArrowBackUp}
          disabled={!batches.length}
          onClick={() => photoSet.changeClass(id, () => ({ batches: batches.slice(0, -1) }))}
        />
        <IconButton
          label="Remove class"
          icon={IconTrash}
          onClick={() => photoSet.removeClass(id)}
        />
      </Group>
      <div className={classes.strip}>
        <div>
          {images.slice(-THUMBNAILS).map((image) => (
            <Thumbnail key={image} of={image} />
          ))}
        </div>
        <small>
          {plural(images.length, "image")}
          {recordings > 0 && `, ${plural(recordings, "recording")}`}
        </small>
      </div>
    </div>
  );
}

/** It records for as long as it is held, by a pointer or by the space bar. */
function Record({ classId, frame }: { classId: number; frame: () => Promise<Blob | null> }) {
  const [held, setHeld] = useState(false);
  useEffect(() => {
    if (!held) return;
    const batch = { id: photoSet.newId(), recorded: true };
    let left = MOST_FRAMES;
    async function take() {
      const image = left-- > 0 && (await frame());
      if (image) await photoSet.addImage(classId, batch, image);
    }
    void take();
    const timer = setInterval(() => void take(), FRAME_MS);
    return () => clearInterval(timer);
  }, [held, classId, frame]);
  const release = () => setHeld(false);
  return (
    <Button
      size="xs"
      color={held ? "red" : undefined}
      className={classes.record}
      aria-pressed={held}
      onPointerDown={({ button }) => setHeld(button === 0)}
      onPointerUp={release}
      onPointerLeave={release}
      onPointerCancel={release}
      onKeyDown={({ key }) => [" ", "Enter"].includes(key) && setHeld(true)}
      onKeyUp={release}
      onBlur={release}
      onContextMenu={(event) => event.preventDefault()}
    >
      Hold to record
    </Button>
  );
}

function Thumbnail({ of }: { of: number }) {
  const show = useCallback(
    (image: HTMLImageElement) => {
      const address = photoSet
        .readImage(of)
        .then((bytes) => (image.src = URL.createObjectURL(new Blob(bytes ? [bytes] : []))));
      return () => void address.then((shown) => URL.revokeObjectURL(shown));
    },
    [of],
  );
  return <img ref={show} alt="" />;
}
