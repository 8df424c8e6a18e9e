import { useLayoutEffect, useRef } from "react";
import { useScheme } from "../theme/colours";
import { type Colouring, type Pictures, rgba } from "./pixels";
import classes from "./views.module.css";

interface Props extends Colouring {
  of: Pictures;
  index?: number;
  /** Blend the pixels, as for a function. An image's own pixels stay square. */
  smooth?: boolean;
  /** Left out, it is hidden from screen readers: something round it says what it shows. */
  label?: string;
}

/** One of the server's pictures, as wide as the space that it is given. */
export function Picture({ of, index = 0, smooth, label, classes: owners, strength }: Props) {
  const ref = useRef<HTMLCanvasElement>(null);
  const scheme = useScheme();
  const { height, width } = of;
  useLayoutEffect(() => {
    const pixels = rgba(of, index, scheme, { classes: owners, strength });
    ref.current?.getContext("2d")?.putImageData(new ImageData(pixels, width, height), 0, 0);
  }, [of, index, scheme, owners, strength, width, height]);
  if (height * width === 1) {
    // Layers have dozens of lone units, and a canvas each would be slow.
    const background = `rgb(${rgba(of, index, scheme, {}).subarray(0, 3).join()})`;
    return <span className={classes.picture} style={{ background }} />;
  }
  return (
    <canvas
      ref={ref}
      className={classes.picture}
      data-smooth={smooth}
      width={width}
      height={height}
      {...(label ? { role: "img", "aria-label": label } : { "aria-hidden": true })}
    />
  );
}
