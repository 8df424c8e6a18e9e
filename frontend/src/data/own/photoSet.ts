/**
 * The photos that are being gathered into a data set. The browser keeps them until it is made:
 * the classes in a store that all tabs share, and each image under its own key in IndexedDB.
 */
import { zipSync } from "fflate";
import { createStore, delMany, get, getMany, set } from "idb-keyval";
import { create } from "zustand";
import { keptStore } from "../../ui/kept";
import { type Found, isImage, lightened } from "../../ui/photos";
import { report } from "../../ui/report";
import { freeTitle, upload } from "./actions";
import { show, useOwn } from "./store";

/** Images that came together: one hold of the button, or one choice of files. */
export interface Batch {
  id: number;
  recorded: boolean;
  images: number[];
}

export interface PhotoClass {
  id: number;
  name: string;
  batches: Batch[];
}

/** Random, so that neither a reload nor another tab repeats one. */
export const newId = () => Math.ceil(Math.random() * 2 ** 48);
const newClass = (name: string): PhotoClass => ({ id: newId(), name, batches: [] });
const EMPTY: PhotoClass[] = [1, 2].map((id) => ({ id, name: `Class ${id}`, batches: [] }));

export const usePhotoSet = keptStore("photos", { classes: EMPTY });

/** How many files have yet to be read. */
export const useReading = create(() => 0);

const photos = createStore("nablab-photos", "images");

export const readImage = (id: number) => get<ArrayBuffer>(id, photos);

export const imagesOf = (classes: PhotoClass[]) =>
  classes.flatMap(({ batches }) => batches.flatMap(({ images }) => images));

/** The images that no class has any more are deleted, with any `added` that none has taken. */
async function setClasses(next: (all: PhotoClass[]) => PhotoClass[], added: number[] = []) {
  const before = usePhotoSet.getState().classes;
  const classes = next(before);
  usePhotoSet.setState({ classes });
  const kept = new Set(imagesOf(classes));
  const gone = [...imagesOf(before), ...added].filter((id) => !kept.has(id));
  if (gone.length) await delMany(gone, photos);
}

export const changeClass = (
  id: number,
  change: (one: PhotoClass) => Partial<PhotoClass>,
  added?: number[],
) =>
  void setClasses(
    (all) => all.map((one) => (one.id === id ? { ...one, ...change(one) } : one)),
    added,
  );

export const removeClass = (id: number) =>
  void setClasses((all) => all.filter((one) => one.id !== id));

export const forgetPhotos = () => setClasses(() => EMPTY);

export function addClass(): void {
  void setClasses((all) => {
    let number = all.length + 1;
    while (all.some(({ name }) => name === `Class ${number}`)) number++;
    return [...all, newClass(`Class ${number}`)];
  });
}

export async function addImage(classId: number, batch: Omit<Batch, "images">, image: Blob) {
  const id = newId();
  try {
    await set(id, await image.arrayBuffer(), photos); // Safari's private windows store no Blob
  } catch (error) {
    return report("The browser can't keep this photo", error);
  }
  const withIt = ({ batches }: PhotoClass) => ({
    batches: batches.some((one) => one.id === batch.id)
      ? batches.map((one) => (one.id === batch.id ? { ...one, images: [...one.images, id] } : one))
      : [...batches, { ...batch, images: [id] }],
  });
  changeClass(classId, withIt, [id]);
}

async function addFiles(classId: number, files: File[]): Promise<void> {
  const batch = { id: newId(), recorded: false };
  const count = (by: number) => useReading.setState((reading) => reading + by, true);
  count(files.length);
  for (const file of files) {
    await addImage(classId, batch, await lightened(file));
    count(-1);
  }
}

/** The class of that name, which takes the place of an empty one that nobody has named. */
function classNamed(name: string): number {
  const { classes } = usePhotoSet.getState();
  const same = classes.find((one) => one.name === name);
  if (same) return same.id;
  const spare = classes.findIndex((one) => !one.batches.length && /^Class \d+$/.test(one.name));
  const made = newClass(name);
  void setClasses((all) => (spare < 0 ? [...all, made] : all.with(spare, made)));
  return made.id;
}

/** Into one class, or else each into that of the first folder in which their paths differ. */
export function addFound(found: Found[], classId?: number): void {
  const images = found.filter(({ file }) => isImage(file));
  const placed = classId ? images : images.filter(({ folders }) => folders.length);
  const first = placed[0]?.folders ?? [];
  const deep = (i: number) => placed.filter(({ folders }) => folders.length > i);
  const differs = first.findIndex((name, i) => deep(i).some(({ folders }) => folders[i] !== name));
  const depth = differs < 0 ? first.length - 1 : differs;
  const usable = classId ? placed : deep(depth);
  const groups = new Map<number, File[]>();
  for (const { file, folders } of usable) {
    const id = classId ?? classNamed(folders[depth] ?? "");
    groups.set(id, [...(groups.get(id) ?? []), file]);
  }
  groups.forEach((files, id) => void addFiles(id, files));
  const skipped = found.filter(({ file }) => !file.name.startsWith(".")).length - usable.length;
  const why = classId ? "no images" : "no images, or in no class’s folder. Drop those on a class";
  useOwn.setState({ refusal: skipped ? `Left out ${skipped} of the files, as ${why}.` : null });
}

/** As a folder's name in a zip, where a slash would part it and a leading dot would hide it. */
const folderOf = ({ name }: PhotoClass) => name.trim().replace(/[/\\]|^\./g, "-");

/** What stands in the way of making the data set, if anything. */
export function obstacle(classes: PhotoClass[]): string | undefined {
  const used = classes.filter(({ batches }) => batches.length).map(folderOf);
  if (used.length < 2) return "Give two or more classes some images.";
  if (used.includes("")) return "Give every class a name.";
  if (new Set(used).size < used.length) return "Two classes have the same name.";
  return undefined;
}

/** The server knows a recording's frames by their names, and keeps them on one side of the split. */
export async function makeDataSet(): Promise<void> {
  const files: Record<string, Uint8Array> = {};
  let number = 0;
  for (const one of usePhotoSet.getState().classes) {
    for (const { recorded, images } of one.batches) {
      number++;
      for (const [i, image] of (await getMany<ArrayBuffer | undefined>(images, photos)).entries()) {
        if (!image) throw new Error(`The browser has lost photos of ${one.name}. Add it afresh.`);
        const name = recorded ? `recording-${number}-frame-${i}` : `image-${number}-${i}`;
        files[`photos/${folderOf(one)}/${name}.jpg`] = new Uint8Array(image);
      }
    }
  }
  await upload(new File([zipSync(files, { level: 0 }).slice()], freeTitle("Photos")));
  const { dialog, refusal } = useOwn.getState();
  if (dialog === "review") return forgetPhotos();
  if (dialog) show("photos");
  useOwn.setState({ refusal });
}
