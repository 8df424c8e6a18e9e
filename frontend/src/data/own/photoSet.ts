/** The photos that are being gathered into a data set. Until it is made, they are only in memory. */
import { zipSync } from "fflate";
import { create } from "zustand";
import { type Found, isImage, lightened } from "../../ui/photos";
import { freeTitle, upload } from "./actions";
import { show, useOwn } from "./store";

/** Images that came together: one hold of the button, or one choice of files. */
export interface Batch {
  id: number;
  recorded: boolean;
  images: Blob[];
}

export interface PhotoClass {
  id: number;
  name: string;
  batches: Batch[];
}

let lastId = 0;
export const newId = () => ++lastId;
const newClass = (name: string): PhotoClass => ({ id: newId(), name, batches: [] });
const fresh = () => ({ classes: [newClass("Class 1"), newClass("Class 2")], reading: 0 });

export const usePhotoSet = create(fresh);

globalThis.window?.addEventListener("beforeunload", (event) => {
  if (usePhotoSet.getState().classes.some(({ batches }) => batches.length)) event.preventDefault();
});

const setClasses = (next: (all: PhotoClass[]) => PhotoClass[]) =>
  usePhotoSet.setState(({ classes }) => ({ classes: next(classes) }));

export const changeClass = (id: number, change: (one: PhotoClass) => Partial<PhotoClass>) =>
  setClasses((all) => all.map((one) => (one.id === id ? { ...one, ...change(one) } : one)));

export const removeClass = (id: number) => setClasses((all) => all.filter((one) => one.id !== id));

export function addClass(): void {
  setClasses((all) => {
    let number = all.length + 1;
    while (all.some(({ name }) => name === `Class ${number}`)) number++;
    return [...all, newClass(`Class ${number}`)];
  });
}

export function addImage(classId: number, batch: Omit<Batch, "images">, image: Blob): void {
  changeClass(classId, ({ batches }) => ({
    batches: batches.some(({ id }) => id === batch.id)
      ? batches.map((one) =>
          one.id === batch.id ? { ...one, images: [...one.images, image] } : one,
        )
      : [...batches, { ...batch, images: [image] }],
  }));
}

async function addFiles(classId: number, files: File[]): Promise<void> {
  const batch = { id: newId(), recorded: false };
  const count = (by: number) => usePhotoSet.setState(({ reading }) => ({ reading: reading + by }));
  count(files.length);
  for (const file of files) {
    addImage(classId, batch, await lightened(file));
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
  setClasses((all) => (spare < 0 ? [...all, made] : all.with(spare, made)));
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

export const countOf = ({ batches }: PhotoClass) =>
  batches.reduce((sum, { images }) => sum + images.length, 0);

/** As a folder's name in a zip, where a slash would part it and a leading dot would hide it. */
const folderOf = ({ name }: PhotoClass) => name.trim().replace(/[/\\]|^\./g, "-");

/** What stands in the way of making the data set, if anything. */
export function obstacle(classes: PhotoClass[]): string | undefined {
  const used = classes.filter(countOf).map(folderOf);
  if (used.length < 2) return "Give two or more classes some images.";
  if (used.includes("")) return "Give every class a name.";
  if (new Set(used).size < used.length) return "Two classes have the same name.";
  return undefined;
}

/** The server knows a recording's frames by their names, and keeps them on one side of the split. */
export async function makeDataSet(): Promise<void> {
  const files: Record<string, Uint8Array> = {};
  for (const one of usePhotoSet.getState().classes) {
    for (const { id, recorded, images } of one.batches) {
      for (const [i, image] of images.entries()) {
        const name = recorded ? `recording-${id}-frame-${i}` : `image-${id}-${i}`;
        files[`photos/${folderOf(one)}/${name}.jpg`] = new Uint8Array(await image.arrayBuffer());
      }
    }
  }
  await upload(new File([zipSync(files, { level: 0 }).slice()], freeTitle("Photos")));
  const { dialog, refusal } = useOwn.getState();
  if (dialog === "review") return usePhotoSet.setState(fresh());
  if (dialog) show("photos");
  useOwn.setState({ refusal });
}
