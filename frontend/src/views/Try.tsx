import { Button } from "@mantine/core";
import { useFileDialog, useWindowEvent } from "@mantine/hooks";
import { IconCamera, IconCameraOff, IconPhoto } from "@tabler/icons-react";
import { type DragEvent, useEffect } from "react";
import { create } from "zustand";
import { api } from "../api/client";
import { chance } from "../ui/format";
import { lightened, useCamera } from "../ui/photos";
import { Frame } from "./Frame";
import { Outputs } from "./Outputs";
import { Picture } from "./Picture";
import { useClasses } from "./subject";
import classes from "./Try.module.css";
import { useView } from "./useView";

const FRAME_MS = 70;

/** It outlasts the tab and the run, but is never written to the browser's storage. */
const useTried = create(() => ({ photo: null as Blob | null, number: 0 }));

function show(photo: Blob | null): void {
  if (photo) useTried.setState(({ number }) => ({ photo, number: number + 1 }));
}

/** Show the net a photo or the camera, and see its answer and what mattered. */
export function Try() {
  const { photo, number } = useTried();
  const names = useClasses();
  const { ref: video, wanted, on, problem, frame, start, stop } = useCamera();
  const [{ ref, refusal }, seen] = useView(
    (at) => {
      const form = new FormData();
      form.set("file", photo ?? new Blob());
      return api.POST("/api/runs/{id}/views/photo", { ...at, body: form as never });
    },
    String(number),
    0,
  );
  useEffect(() => {
    if (!on) return;
    const timer = setInterval(() => void frame().then(show), FRAME_MS);
    return () => clearInterval(timer);
  }, [on, frame]);

  function take(files: FileList | null | undefined) {
    if (!files?.[0]) return;
    stop();
    void lightened(files[0]).then(show);
  }
  const dialog = useFileDialog({ multiple: false, resetOnOpen: true, onChange: take });
  useWindowEvent("paste", (event) => take(event.clipboardData?.files));
  function onDrop(event: DragEvent) {
    event.preventDefault();
    take(event.dataTransfer.files);
  }

  const verdict =
    seen &&
    `It says ${names[seen.predicted]} (${chance(seen.outputs[seen.predicted])}). Orange places spoke for that, and blue ones against.`;
  const fault = problem ?? refusal;
  const caption = fault ? <b role="alert">{fault}</b> : verdict;
  return (
    <Frame ref={photo ? ref : undefined} caption={caption}>
      <div className={classes.try} onDragOver={(event) => event.preventDefault()} onDrop={onDrop}>
        <figure>
          <div>
            {seen && !wanted && <Picture of={seen.image} label="Your photo" smooth />}
            {!seen && !wanted && <span>Drop or paste a photo</span>}
            <video ref={video} muted playsInline aria-label="Camera" data-on={wanted} />
          </div>
          <figcaption>What it sees</figcaption>
        </figure>
        <figure>
          <div className={classes.mattered}>
            {seen && <Picture of={seen.image} smooth />}
            {seen && <Picture of={seen.mattered} label="What mattered" smooth />}
          </div>
          <figcaption>What mattered</figcaption>
        </figure>
        <Outputs inside={seen} />
        <div className={classes.buttons}>
          <Button
            variant={wanted ? "filled" : "light"}
            size="xs"
            px={6}
            leftSection={wanted ? <IconCameraOff size={15} /> : <IconCamera size={15} />}
            onClick={wanted ? stop : start}
          >
            {wanted ? "Stop camera" : "Use camera"}
          </Button>
          <Button
            variant="default"
            size="xs"
            px={6}
            leftSection={<IconPhoto size={15} />}
            onClick={dialog.open}
          >
            Choose photo
          </Button>
        </div>
      </div>
    </Frame>
  );
}
