/** Which dialog about the user's own data is open, and how an upload is getting on. */
import { create } from "zustand";
import type { Wire } from "../../api/types";
import { tabStore } from "../../ui/kept";

interface Own {
  dialog: "add" | "paint" | "photos" | "review" | "playground" | null;
  progress: (Wire["UploadProgress"] & { cancel: () => void }) | null;
  /** Why the last file or link was refused. */
  refusal: string | null;
  /** The last file, kept so that it can be read another way. */
  last: { id: string; file: File; choices: Choices; encodings: Wire["Alternative"][] } | null;
  /** How a Playground link's spec differs from it. */
  differences: string[];
}

export type Choices = Partial<Wire["Choices"]>;

export const useOwn = create<Own>(() => ({
  dialog: null,
  progress: null,
  refusal: null,
  last: null,
  differences: [],
}));

export const show = (dialog: Own["dialog"]) => useOwn.setState({ dialog, refusal: null });

export type Point = [x: number, y: number, label: number];

/** A painting outlasts its dialog, and a reload, until it is used. */
export const usePainting = tabStore("painting", { strokes: [] as Point[][] });
