/** The spec as a link and as a file, both ways. */
import type { Spec } from "../api/types";
import { wholeSpec } from "../settings/schema";
import { report } from "../ui/report";
import { saveBlob } from "../ui/save";
import { load } from "./store";

const PREFIX = "#spec=";
const MAX_FILE_BYTES = 1e6;

export function toFragment(spec: Spec): string {
  const bytes = new TextEncoder().encode(JSON.stringify(spec));
  return PREFIX + btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export function fromFragment(fragment: string): unknown {
  try {
    const text = atob(decodeURIComponent(fragment.slice(PREFIX.length)));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(text, (c) => c.charCodeAt(0))));
  } catch (cause) {
    throw new Error("It is damaged or cut short. Ask for it again.", { cause });
  }
}

/** It has no token in it: whoever opens it needs their own. */
export const linkTo = (spec: Spec) => location.origin + location.pathname + toFragment(spec);

export const isLink = (hash: string) => hash.startsWith(PREFIX);

/** Takes the spec out of the address, so that a reload doesn't bring it back over later edits. */
export function openLink(): void {
  try {
    load(wholeSpec(fromFragment(location.hash)));
  } catch (error) {
    report("That link can't be opened", error);
  }
  location.replace("#/");
}

export function saveFile(spec: Spec): void {
  const json = new Blob([JSON.stringify(spec, null, 2)], { type: "application/json" });
  saveBlob(json, `${spec.name || spec.data.id}.json`);
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(
      "It isn’t valid JSON, so it may be damaged. Share can save a net in this form.",
      { cause },
    );
  }
}

export async function openFile(file: File): Promise<void> {
  try {
    if (file.size > MAX_FILE_BYTES) throw new Error("It is over 1 MB, too large to be a spec.");
    load(wholeSpec(parse(await file.text())));
    location.hash = "#/";
  } catch (error) {
    report(`${file.name} can't be opened`, error);
  }
}
