import type { KeyboardEventHandler, PointerEventHandler } from "react";

/** The props of a surface that is drawn on with a pointer or the keyboard. */
export const drawable = <T>(
  label: string,
  onPointer: PointerEventHandler<T>,
  onKeyDown: KeyboardEventHandler<T>,
) => ({
  role: "application",
  "aria-label": label,
  tabIndex: 0,
  onPointerDown: onPointer,
  onPointerMove: onPointer,
  onKeyDown,
});
