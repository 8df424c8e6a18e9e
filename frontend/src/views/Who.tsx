/** One-shot recognition: enrol a picture of each identity, then ask about another. */
import { Button, FileButton } from "@mantine/core";
import { useRef, useState } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { moveByArrows } from "../ui/arrows";
import { brief } from "../ui/format";
import { halved } from "../ui/photos";
import { Frame } from "./Frame";
import { Pad } from "./Pad";
import { Picture } from "./Picture";
import classes from "./siamese.module.css";
import {
  keptForData,
  NO_PHOTO,
  NO_STROKES,
  useDrawing,
  useExample,
  useOwnPhoto,
  usePicked,
} from "./store";
import { useClasses, useOutline } from "./subject";
import { usePreview, useView } from "./useView";

const MOST_ENROLLED = 10; // the server's limit
const ENROLLED_AT_FIRST = 2;

interface Entry {
  /** Of whom it shows. A picture of the user's own has none until it is enrolled. */
  name: string | null;
  photo: Wire["Photo"];
}

interface Work {
  source: "held out" | "drawing" | "file";
  /** Null until the person first enrols or removes a picture. */
  enrolled: Entry[] | null;
  file: Wire["Photo"]["pixels"];
  /** How many pictures of their own have been given a name. */
  named: number;
}

const useWork = keptForData<Work>("enrolled", {
  source: "held out",
  enrolled: null,
  file: null,
  named: 0,
});

/** Enrol one picture of someone, then ask whom another shows. */
export function Who() {
  const album = usePreview()?.album;
  if (!album) return <Frame />;
  return <Recognition album={album} />;
}

function Recognition({ album }: { album: Wire["Album"] }) {
  const [names, outline, example] = [useClasses(), useOutline(), useExample()];
  const [[drawn, changeDrawing], [work, change]] = [useDrawing(), useWork()];
  const set = (part: Partial<Work>) => change((old) => ({ ...old, ...part }));
  const [unreadable, setUnreadable] = useState(false);
  const forgetFile = useRef<() => void>(null);
  const entries = album.examples.map((example, i) => ({
    name: `#${names[album.identities[i] ?? 0]}`,
    photo: { ...NO_PHOTO, example },
  }));
  const shapeOf = (pixels: number[][][]) =>
    [pixels, pixels[0], pixels[0]?.[0]].map((a) => a?.length).join();
  /** Another seed holds out other pictures, and another image size needs other pixels. */
  const suits = ({ name, photo }: Entry) =>
    photo.pixels
      ? shapeOf(photo.pixels) === outline?.shape.join()
      : photo.strokes.length > 0 ||
        entries.some((one) => one.name === name && one.photo.example === photo.example);
  // At first the last picture of each, so that the first query is a different one.
  const all =
    work.enrolled ??
    entries.filter(({ name }, i) => name !== entries[i + 1]?.name).slice(0, ENROLLED_AT_FIRST);
  const enrolled = all.filter(suits).slice(0, MOST_ENROLLED);
  const without = (name?: string | null) => all.filter((one) => one.name !== name);

  const drawing = work.source === "drawing";
  const strokes = drawing ? drawn : NO_STROKES;
  const own = {
    name: null,
    photo: { ...NO_PHOTO, strokes, pixels: work.source === "file" ? work.file : null },
  };
  const given = suits(own);
  useOwnPhoto(strokes, given ? own.photo.pixels : null);
  const heldOut = entries.find(({ photo }) => photo.example === example) ?? entries[0];
  const query: Entry = given || !heldOut ? own : heldOut;
  const blank = work.source !== "held out" && !given;
  const body = { enrolled: enrolled.map(({ photo }) => photo), query: query.photo };
  const [frame, view, answered] = useView(
    (at) => api.POST("/api/runs/{id}/views/recognition", { ...at, body }),
    JSON.stringify([...enrolled, query]),
  );
  // The answer may be to an earlier question, and is shown with that question's names.
  const shown = JSON.parse(answered ?? "[]") as Entry[];

  function use(source: Work["source"]) {
    setUnreadable(false);
    if (source === "drawing" && drawing) changeDrawing(() => []);
    set({ source });
  }
  function enrol() {
    const named = work.named + (query.name ? 0 : 1);
    const name = query.name ?? `Own ${named}`;
    set({ named, enrolled: [...without(name), { ...query, name }] });
    if (drawing) changeDrawing(() => []);
  }
  async function open(chosen: File | null) {
    if (!chosen || !outline) return;
    forgetFile.current?.(); // so that the same one can be chosen again
    const file = await pixelsOf(chosen, outline.shape).catch(() => null);
    setUnreadable(!file);
    set({ source: "file", file });
  }

  const look = (on: boolean) => ({ size: "compact-xs", variant: on ? "light" : "default" });
  const full = enrolled.length >= MOST_ENROLLED && !enrolled.some((e) => e.name === query.name);
  const sources = (
    <div className={classes.sources}>
      <Button {...look(work.source === "held out")} onClick={() => use("held out")}>
        Held out
      </Button>
      <Button {...look(drawing)} onClick={() => use("drawing")}>
        {strokes.length ? "Clear" : "Draw"}
      </Button>
      <FileButton accept="image/*" resetRef={forgetFile} onChange={(chosen) => void open(chosen)}>
        {(props) => (
          <Button {...look(work.source === "file")} {...props}>
            Image file
          </Button>
        )}
      </FileButton>
    </div>
  );
  const nearest = view?.distances.indexOf(Math.min(...view.distances));
  let says = view ? verdict(view, shown) : frame.refusal;
  if (blank) says = `${drawing ? "Draw something" : "Choose a file"} to enrol or to ask about.`;
  if (unreadable) says = "The browser can’t read that file as an image.";
  return (
    <Frame {...frame} caption={sources}>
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
              onClick={() => set({ enrolled: without(shown[i]?.name) })}
            >
              <Picture of={view.pictures} index={i} smooth />
              <b>{shown[i]?.name}</b> {blank ? "–" : brief(distance)}
            </button>
          ))}
        </div>
        {drawing ? (
          <div className={classes.pad}>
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
                  use("held out");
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
  const smaller = halved(image, image.width, image.height, zoom);
  context.drawImage(smaller, (width - across) / 2, (height - down) / 2, across, down);
  const { data } = context.getImageData(0, 0, width, height);
  return Array.from({ length: height }, (_, y) =>
    Array.from({ length: width }, (_, x) => {
      const [r = 0, g = 0, b = 0] = data.subarray(4 * (y * width + x));
      return channels === 3 ? [r, g, b] : [Math.round(0.299 * r + 0.587 * g + 0.114 * b)];
    }),
  );
}
