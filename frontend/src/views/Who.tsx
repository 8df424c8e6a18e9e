/** One-shot recognition: enrol a picture of each identity, then ask about another. */
import { Button, FileButton } from "@mantine/core";
import { useEffect, useRef, useState } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { moveByArrows } from "../ui/arrows";
import { brief } from "../ui/format";
import { Frame } from "./Frame";
import { clearDrawing, Pad } from "./Pad";
import { Picture } from "./Picture";
import classes from "./siamese.module.css";
import { usePicked } from "./store";
import { useClasses, useOutline } from "./subject";
import { useExample, usePreview, useView } from "./useView";

const MOST_ENROLLED = 10; // the server's limit
const ENROLLED_AT_FIRST = 2;
const NO_PHOTO: Wire["Photo"] = { example: 0, strokes: [] };

interface Entry {
  /** Of whom it shows. A picture of the user's own has none until it is enrolled. */
  name: string | null;
  photo: Wire["Photo"];
}

/** Enrol one picture of someone, then ask whom another shows. */
export function Who() {
  const album = usePreview()?.album;
  if (!album) return <Frame />;
  return <Recognition key={album.pictures.data} album={album} />;
}

function Recognition({ album }: { album: Wire["Album"] }) {
  const [names, outline, example] = [useClasses(), useOutline(), useExample()];
  const strokes = usePicked((picked) => picked.strokes);
  const entries = album.examples.map((example, i) => ({
    name: `#${names[album.identities[i] ?? 0]}`,
    photo: { ...NO_PHOTO, example },
  }));
  const [enrolled, setEnrolled] = useState<Entry[]>(() =>
    // The last picture of each, so that the first query is a different one.
    entries.filter(({ name }, i) => name !== entries[i + 1]?.name).slice(0, ENROLLED_AT_FIRST),
  );
  const [drawing, setDrawing] = useState(false);
  const [file, setFile] = useState<Entry | "unreadable" | null>(null);
  const [own, setOwn] = useState(1);
  const forgetFile = useRef<() => void>(null);
  useEffect(() => clearDrawing, []);

  let query: Entry = entries.find(({ photo }) => photo.example === example) ?? {
    name: null,
    photo: { ...NO_PHOTO, example },
  };
  if (file && file !== "unreadable") query = file;
  if (strokes.length) query = { name: null, photo: { ...NO_PHOTO, strokes } };
  const body = { enrolled: enrolled.map(({ photo }) => photo), query: query.photo };
  const [ref, view, answered] = useView(
    (at) => api.POST("/api/runs/{id}/views/recognition", { ...at, body }),
    JSON.stringify([...enrolled, query]),
  );
  // The answer may be to an earlier question, and is shown with that question's names.
  const shown = JSON.parse(answered ?? "[]") as Entry[];

  function use(source: { drawing?: boolean; file?: typeof file }) {
    clearDrawing();
    setDrawing(!!source.drawing);
    setFile(source.file ?? null);
  }
  function enrol() {
    const name = query.name ?? `Own ${own}`;
    if (!query.name) setOwn(own + 1);
    setEnrolled([...enrolled.filter((one) => one.name !== name), { ...query, name }]);
    if (drawing) clearDrawing();
  }
  function open(chosen: File | null) {
    if (!chosen || !outline) return;
    forgetFile.current?.(); // so that the same one can be chosen again
    pixelsOf(chosen, outline.shape).then(
      (pixels) => use({ file: { name: null, photo: { ...NO_PHOTO, pixels } } }),
      () => use({ file: "unreadable" }),
    );
  }

  const look = (on: boolean) => ({ size: "compact-xs", variant: on ? "light" : "default" });
  const blank = drawing && !strokes.length;
  const full = enrolled.length >= MOST_ENROLLED && !enrolled.some((e) => e.name === query.name);
  const sources = (
    <div className={classes.sources}>
      <Button {...look(!drawing && !file)} onClick={() => use({})}>
        Held out
      </Button>
      <Button {...look(drawing)} onClick={() => use({ drawing: true })}>
        {strokes.length ? "Clear" : "Draw"}
      </Button>
      <FileButton accept="image/*" resetRef={forgetFile} onChange={open}>
        {(props) => (
          <Button {...look(!!file)} {...props}>
            Image file
          </Button>
        )}
      </FileButton>
    </div>
  );
  const nearest = view?.distances.indexOf(Math.min(...view.distances));
  let says = view && verdict(view, shown);
  if (blank) says = "Draw something to enrol or to ask about.";
  if (file === "unreadable") says = "The browser can’t read that file as an image.";
  return (
    <Frame ref={ref} caption={sources}>
      <div className={classes.who}>
        <div className={classes.query}>
          <div>
            {view && !blank && <Picture of={view.pictures} index={shown.length - 1} smooth />}
          </div>
          <p>{says}</p>
          <Button size="compact-xs" variant="light" disabled={blank || full} onClick={enrol}>
            Enrol
          </Button>
        </div>
        <div className={classes.enrolled} role="group" aria-label="Enrolled">
          {view?.distances.map((distance, i) => (
            <button
              key={i}
              type="button"
              title={`Remove ${shown[i]?.name}`}
              data-match={(!blank && i === nearest && distance < view.threshold) || undefined}
              onClick={() => setEnrolled(enrolled.filter(({ name }) => name !== shown[i]?.name))}
            >
              <Picture of={view.pictures} index={i} smooth />
              <b>{shown[i]?.name}</b> {blank ? "–" : brief(distance)}
            </button>
          ))}
        </div>
        {drawing ? (
          <div className={classes.slate}>
            <Pad invitation="Draw here" />
          </div>
        ) : (
          <div className={classes.album} role="group" aria-label="Album" onKeyDown={moveByArrows}>
            {entries.map(({ name, photo }, i) => (
              <button
                key={i}
                type="button"
                tabIndex={i ? -1 : 0}
                title={`A picture of ${name}`}
                aria-pressed={photo === query.photo}
                onClick={() => {
                  use({});
                  usePicked.setState({ example: photo.example });
                }}
              >
                <Picture of={album.pictures} index={i} smooth />
              </button>
            ))}
          </div>
        )}
      </div>
    </Frame>
  );
}

function verdict({ distances, threshold }: Wire["Recognition"], entries: Entry[]): string {
  if (!distances.length) return "Enrol a picture, then pick another.";
  const least = Math.min(...distances);
  const [name, truth] = [entries[distances.indexOf(least)]?.name, entries.at(-1)?.name];
  const limit = `the threshold of ${brief(threshold)}`;
  const said =
    least < threshold ? `It says ${name}: within ${limit}.` : `A stranger: all are past ${limit}.`;
  return truth ? `${said} It is ${truth}.` : said;
}
async function pixelsOf(file: Blob, shape: readonly number[]): Promise<number[][][]> {
  const [height = 1, width = 1, channels] = shape;
  const image = await createImageBitmap(file);
  const context = new OffscreenCanvas(width, height).getContext("2d");
  if (!context) throw new Error("There is no canvas to draw on.");
  const zoom = Math.max(width / image.width, height / image.height);
  const [across, down] = [zoom * image.width, zoom * image.height];
  context.fillStyle = "white"; // as transparent parts look on paper
  context.fillRect(0, 0, width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, (width - across) / 2, (height - down) / 2, across, down);
  const { data } = context.getImageData(0, 0, width, height);
  return Array.from({ length: height }, (_, y) =>
    Array.from({ length: width }, (_, x) => {
      const [r = 0, g = 0, b = 0] = data.subarray(4 * (y * width + x));
      return channels === 3 ? [r, g, b] : [Math.round(0.299 * r + 0.587 * g + 0.114 * b)];
    }),
  );
}
