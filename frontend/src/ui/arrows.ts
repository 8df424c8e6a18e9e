import type { KeyboardEvent } from "react";

export const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** For a grid of buttons or links that is one tab stop: the arrow keys move within it. */
export function moveByArrows(event: KeyboardEvent<HTMLElement>): void {
  const arrow = ARROWS[event.key];
  if (!arrow) return;
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>("button, a")];
  const top = (button?: HTMLElement) => button?.getBoundingClientRect().top;
  const columns = buttons.filter((button) => top(button) === top(buttons[0])).length;
  const here = buttons.indexOf(event.target as HTMLElement);
  buttons[here + arrow[0] + arrow[1] * columns]?.focus();
  event.preventDefault();
}
