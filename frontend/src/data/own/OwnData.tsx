import { Button, Group, Modal } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { IconFileUpload } from "@tabler/icons-react";
import { useRef, useState } from "react";
import { useCatalogue } from "../../api/catalogue";
import type { Spec } from "../../api/types";
import { openFile } from "../../draft/sharing";
import { useDraft } from "../../draft/store";
import { dropped, type Found, isImage } from "../../ui/photos";
import { report } from "../../ui/report";
import { openPlaygroundLink, upload } from "./actions";
import { AddData } from "./AddData";
import classes from "./own.module.css";
import { Paint } from "./Paint";
import { Photos } from "./Photos";
import { addFound } from "./photoSet";
import { Notes, Review } from "./Review";
import { show, useOwn } from "./store";

/** The dialogs about the user's own data, and the whole page as a place to drop or paste it. */
export function OwnData() {
  const { dialog, differences, progress } = useOwn();
  const id = useDraft(({ spec }) => spec.data.id);
  const entry = useCatalogue(({ datasets }) => datasets.find((one) => one.id === id));
  const dragging = useDrops();
  const titles = {
    add: "Your own data",
    paint: "Paint points",
    photos: "Gather photos",
    review: entry?.title,
    playground: "From TensorFlow Playground",
  };
  return (
    <>
      <Modal
        opened={!!dialog}
        onClose={() => {
          progress?.cancel();
          show(null);
        }}
        title={dialog && titles[dialog]}
        size={dialog === "review" && entry?.columns.length ? 900 : dialog === "photos" ? 760 : 480}
        closeButtonProps={{ "aria-label": "Close" }}
        classNames={{ title: classes.title }}
        transitionProps={{ exitDuration: 0 }}
      >
        {dialog === "add" && <AddData />}
        {dialog === "paint" && <Paint />}
        {dialog === "photos" && <Photos />}
        {dialog === "review" && entry && <Review key={id} entry={entry} />}
        {dialog === "playground" && (
          <>
            <Notes
              title="The net and its settings are in place. What differs:"
              notes={differences}
            />
            <Group justify="end" mt="md">
              <Button onClick={() => show(null)}>Done</Button>
            </Group>
          </>
        )}
      </Modal>
      {dragging && dialog !== "photos" && (
        <div className={classes.veil}>
          <IconFileUpload size={40} stroke={1.4} aria-hidden />
          Drop a table, a text, or images in folders or a zip
        </div>
      )}
    </>
  );
}

/** JSON that names its data set is a spec. Any other holds records. */
async function isSpec(file: File): Promise<boolean> {
  if (!/\.json$/i.test(file.name) || file.size > 2 ** 20) return false;
  try {
    const { data, layers } = JSON.parse(await file.text()) as Partial<Spec>;
    return typeof data?.id === "string" || Array.isArray(layers);
  } catch {
    return false;
  }
}

async function take(found: Found[]): Promise<void> {
  const [first, ...others] = found;
  if (found.some(({ file }) => isImage(file))) {
    show("photos");
    addFound(found);
  } else if (others.length) {
    report("Drop one file at a time", "Only images can come several at once, or in folders.");
  } else if (first) {
    await ((await isSpec(first.file)) ? openFile(first.file) : upload(first.file));
  }
}

/** Whether a file is being dragged over the page. A part that takes the drop itself comes first. */
function useDrops(): boolean {
  const [dragging, setDragging] = useState(false);
  const timer = useRef(0);
  const isOurs = (event: DragEvent) =>
    !event.defaultPrevented && !!event.dataTransfer?.types.includes("Files");
  useWindowEvent("dragover", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    setDragging(true);
    // This event repeats for as long as the drag lasts, while leaving fires for every element.
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => setDragging(false), 600);
  });
  useWindowEvent("drop", (event) => {
    setDragging(false);
    if (!isOurs(event)) return;
    event.preventDefault();
    if (event.dataTransfer) void dropped(event.dataTransfer).then(take);
  });
  useWindowEvent("paste", (event) => {
    const text = event.clipboardData?.getData("text") ?? "";
    const typing = (event.target as Element).matches("input, textarea");
    if (!typing && text.includes("playground.tensorflow.org")) void openPlaygroundLink(text);
  });
  return dragging;
}
