import { useEffect } from "react";
import { useBuilder } from "../builder/actions";
import { redo, undo } from "../draft/store";
import { toggle } from "../session/controls";

const TYPING = "input:not([type=radio], [type=checkbox]), textarea";
const TAKES_SPACE = "button, select, input, [role=menuitem]";

/** Space plays and pauses; Ctrl+Z undoes, and with Shift redoes. */
export function useShortcuts(): void {
  useEffect(() => {
    const life = new AbortController();
    // Space presses a button that the keyboard reached, but not one that was only last clicked.
    let byKeyboard = false;

    function onKeyDown(event: KeyboardEvent) {
      const target = event.target as HTMLElement;
      const key = event.key.toLowerCase();
      const command = event.ctrlKey || event.metaKey;
      if (key === "tab" || key.startsWith("arrow")) byKeyboard = true;
      if (useBuilder.getState().dragged || target.matches(TYPING)) return;
      const inDialog = !!target.closest("[aria-modal=true]");
      if (key === " " && !command && !inDialog && !(byKeyboard && target.matches(TAKES_SPACE))) {
        if (!event.repeat) toggle();
      } else if (command && (key === "y" || (key === "z" && event.shiftKey))) redo();
      else if (command && key === "z") undo();
      else return;
      event.preventDefault();
    }

    addEventListener("pointerdown", () => (byKeyboard = false), life);
    addEventListener("keydown", onKeyDown, life);
    return () => life.abort();
  }, []);
}
