/** Which dialog about the user's own data is open, and how an upload is getting on. */
import { create } from "zustand";
import type { Wire } from "../../api/types";

interface Own {
  dialog: "add" | "paint" | "review" | "playground" | null;
  progress: (Wire["UploadProgress"] & { cancel: () => void }) | null;
  /** Why the last file or link was refused. */
  refusal: string | null;
  /** The last file, kept so that it can be read another way. */
  last: { id: string; file: File; choices: Choices } | null;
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
