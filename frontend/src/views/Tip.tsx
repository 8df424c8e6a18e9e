import { Portal } from "@mantine/core";
import type { ReactNode } from "react";
import classes from "./views.module.css";

export interface Spot {
  x: number;
  y: number;
}

export function spotOf(element: Element): Spot {
  const { left, width, top } = element.getBoundingClientRect();
  return { x: left + width / 2, y: top };
}

/** A note above a spot of the screen. Pictures have too many parts for a Tooltip each. */
export function Tip({ at, children }: { at: Spot; children: ReactNode }) {
  const left = `clamp(84px, ${at.x}px, 100vw - 84px)`;
  return (
    <Portal>
      <div className={classes.tip} style={{ left, top: at.y }} aria-hidden>
        {children}
      </div>
    </Portal>
  );
}
