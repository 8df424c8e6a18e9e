/** The middle of an image file, at the data's shape: H×W×C pixels from 0 to 255. */
export async function pixelsOf(file: Blob, shape: readonly number[]): Promise<number[][][]> {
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
