import { expect, test } from "vitest";
import { classColour, NEGATIVE, POSITIVE, ZERO } from "../theme/colours";
import { rgba } from "./pixels";

type Shape = [number, number, number, number];

const pictures = (
  [count, height, width, channels]: Shape,
  bytes: number[],
  scales: number[] | null,
) => ({
  ...{ count, height, width, channels },
  data: btoa(String.fromCharCode(...bytes)),
  scales,
});
const opaque = (...colours: (readonly number[])[]) => colours.flatMap((rgb) => [...rgb, 255]);

test("signed values take the diverging scale, picture by picture", () => {
  const two = pictures([2, 1, 3, 1], [9, 9, 9, 1, 128, 255], [1, 5]);
  expect([...rgba(two, 1, "dark", {})]).toEqual(opaque(NEGATIVE, ZERO.dark, POSITIVE));
});

test("grey and colour pixels stay as they are", () => {
  const grey = pictures([1, 1, 2, 1], [0, 200], null);
  expect([...rgba(grey, 0, "light", {})]).toEqual(opaque([0, 0, 0], [200, 200, 200]));
  const colour = pictures([1, 1, 2, 3], [1, 2, 3, 4, 5, 6], null);
  expect([...rgba(colour, 0, "light", {})]).toEqual(opaque([1, 2, 3], [4, 5, 6]));
});

test("each pixel of a boundary has its winner's colour", () => {
  const lead = pictures([1, 1, 3, 1], [255, 255, 128], [1]);
  expect([...rgba(lead, 0, "light", { classes: Uint8Array.of(2, 0, 2) })]).toEqual(
    opaque(classColour(2), classColour(0), ZERO.light),
  );
});
