/** From the server's bytes to colours. */
import type { Wire } from "../api/types";
import { classColour, diverging, mix, type Rgb, type Scheme, ZERO } from "../theme/colours";

export type Pictures = Wire["Pictures"];

export const decode = (base64: string) => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));

const decoded = new WeakMap<Pictures, Uint8Array>();

export function bytesOf(pictures: Pictures, index: number): Uint8Array {
  const { height, width, channels } = pictures;
  const bytes = decoded.get(pictures) ?? decode(pictures.data);
  decoded.set(pictures, bytes);
  const size = height * width * channels;
  return bytes.subarray(index * size, (index + 1) * size);
}

/** From −1 to 1. */
export const signed = (byte: number) => (byte - 128) / 127;

export const indices = (count: number) => [...Array(count).keys()];

export interface Colouring {
  /** The class whose colour stands for positive values: one for all pixels, or one for each. */
  classes?: number | Uint8Array;
  /** Below 1 the colours are paler, as a ground for points. */
  strength?: number;
}

export function rgba(
  pictures: Pictures,
  index: number,
  scheme: Scheme,
  { classes, strength = 1 }: Colouring,
): Uint8ClampedArray<ArrayBuffer> {
  const { height, width, channels } = pictures;
  const bytes = bytesOf(pictures, index);
  const colour = (byte: number, owner: number): Rgb => {
    if (!pictures.scales) return [byte, byte, byte];
    const value = strength * signed(byte);
    if (owner < 0) return diverging(value, scheme);
    return mix(ZERO[scheme], classColour(owner), Math.max(value, 0));
  };
  const known: Rgb[] = [];
  const pixels = new Uint8ClampedArray(4 * height * width).fill(255);
  for (let i = 0; i < height * width; i++) {
    const byte = bytes[i] ?? 0;
    const owner = (typeof classes === "object" ? classes[i] : classes) ?? -1;
    const rgb =
      channels === 3
        ? bytes.subarray(3 * i, 3 * i + 3)
        : (known[256 * (owner + 1) + byte] ??= colour(byte, owner));
    for (let c = 0; c < 3; c++) pixels[4 * i + c] = rgb[c] ?? 0;
  }
  return pixels;
}
