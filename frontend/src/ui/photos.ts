/** Photos from a camera, from files and from folders. */
import { useInViewport, useMergedRef } from "@mantine/hooks";
import { useCallback, useEffect, useRef, useState } from "react";

const SIDE = 256; // the shorter one: twice what the server keeps
const SMALL_BYTES = 200_000;

/**
 * The picture, halved until it is at most twice the size at which it will be drawn. Shrinking it
 * further at once would skip pixels and lose thin strokes: Firefox has no `imageSmoothingQuality`.
 */
export function halved(
  source: CanvasImageSource,
  width: number,
  height: number,
  scale: number,
): CanvasImageSource {
  if (scale >= 0.5) return source;
  const half = new OffscreenCanvas(Math.ceil(width / 2), Math.ceil(height / 2));
  half.getContext("2d")?.drawImage(source, 0, 0, half.width, half.height);
  return halved(half, half.width, half.height, 2 * scale);
}

function asJpeg(source: CanvasImageSource, width: number, height: number): Promise<Blob | null> {
  const scale = Math.min(1, SIDE / Math.min(width, height));
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [Math.round(scale * width), Math.round(scale * height)];
  const pen = canvas.getContext("2d");
  if (!pen) return Promise.resolve(null);
  pen.fillStyle = "white"; // as on the server, behind what is transparent
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(halved(source, width, height, scale), 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
}

/** A phone's photo is far larger than needed. One that the browser can't read is left as it is. */
export async function lightened(file: Blob): Promise<Blob> {
  const bitmap = file.size > SMALL_BYTES && (await createImageBitmap(file).catch(() => null));
  if (!bitmap) return file;
  const jpeg = await asJpeg(bitmap, bitmap.width, bitmap.height);
  bitmap.close();
  return jpeg ?? file;
}

export const isImage = (file: File) =>
  !file.name.startsWith(".") && (file.type.startsWith("image/") || /\.hei[cf]$/i.test(file.name));

/** A file, and the names of the folders that it lay in. */
export interface Found {
  file: File;
  folders: string[];
}

async function filesUnder(entry: FileSystemEntry, folders: string[]): Promise<Found[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((...ends) => (entry as FileSystemFileEntry).file(...ends));
    return [{ file, folders }];
  }
  const [reader, found] = [(entry as FileSystemDirectoryEntry).createReader(), [] as Found[]];
  for (;;) {
    const some = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
    if (!some.length) return found;
    for (const one of some) found.push(...(await filesUnder(one, [...folders, entry.name])));
  }
}

/** All the files of a drop. Call it within the event, after which the browser withdraws them. */
export async function dropped({ items }: DataTransfer): Promise<Found[]> {
  const found = [...items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesUnder(entry, []) : file ? [{ file, folders: [] }] : [];
  });
  return (await Promise.all(found)).flat();
}

const PROBLEMS: Partial<Record<string, string>> = {
  NotAllowedError:
    "The camera was refused. Allow it in the browser’s settings for this page, then try again.",
  NotFoundError: "No camera was found. Plug one in, or use image files.",
  NotReadableError: "The camera can’t be started. Another program may be using it.",
};
const INSECURE =
  "A browser offers its camera only over HTTPS or on localhost. Use image files instead.";

/**
 * Give `ref` to a `<video>`. The camera runs from `start` until `stop`, or until that video is
 * scrolled away, hidden with its tab, or removed.
 */
export function useCamera() {
  const video = useRef<HTMLVideoElement>(null);
  const { ref: watched, inViewport } = useInViewport<HTMLVideoElement>();
  const [wanted, setWanted] = useState(false);
  const [on, setOn] = useState(false);
  const [problem, setProblem] = useState<string>();
  if (on && wanted && !inViewport) setWanted(false);

  useEffect(() => {
    if (!wanted) return;
    const over = new AbortController();
    const end = (why?: string) => {
      if (over.signal.aborted) return;
      setProblem(why);
      setWanted(false);
    };
    async function run() {
      if (!("mediaDevices" in navigator)) return end(INSECURE);
      const stream = await navigator.mediaDevices.getUserMedia({ video: true });
      const release = () => stream.getTracks().forEach((track) => track.stop());
      if (over.signal.aborted || !video.current) return release(); // while the browser was asking
      over.signal.addEventListener("abort", release);
      stream.getTracks()[0]?.addEventListener("ended", () => end("The camera has gone."));
      video.current.srcObject = stream;
      await video.current.play();
      if (!over.signal.aborted) setOn(true);
    }
    run().catch(({ name, message }: Error) => end(PROBLEMS[name] ?? `No camera: ${message}`));
    document.addEventListener("visibilitychange", () => document.hidden && end(), over);
    return () => {
      over.abort();
      setOn(false);
    };
  }, [wanted]);

  const frame = useCallback(async () => {
    const now = video.current;
    return now?.videoWidth ? asJpeg(now, now.videoWidth, now.videoHeight) : null;
  }, []);
  const start = () => {
    setProblem(undefined);
    setWanted(true);
  };
  const ref = useMergedRef(video, watched);
  return { ref, wanted, on, problem, frame, start, stop: () => setWanted(false) };
}
