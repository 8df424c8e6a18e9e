/** Handing a file to the browser. */
export function save(href: string, name: string): void {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

export function saveBlob(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  save(href, name);
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // the browser reads it in its own time
}
