import { IconArrowBackUp, IconArrowForwardUp, IconArrowsHorizontal } from "@tabler/icons-react";
import { redo, undo, useDraft } from "../draft/store";
import { IconButton } from "../ui/IconButton";
import { useBuilder } from "./actions";
import { PresetMenu } from "./PresetMenu";

/** The buttons at the head of the builder. */
export function Tools() {
  const canUndo = useDraft(({ past }) => past.length > 0);
  const canRedo = useDraft(({ future }) => future.length > 0);
  const wide = useBuilder((state) => state.wide);
  return (
    <>
      <PresetMenu />
      <IconButton
        label="Use the full width"
        icon={IconArrowsHorizontal}
        visibleFrom="sm"
        aria-pressed={wide}
        {...(wide && { variant: "light", color: "iris" })}
        onClick={() => useBuilder.setState({ wide: !wide })}
      />
      <IconButton
        label="Undo"
        shortcut="Ctrl+Z"
        icon={IconArrowBackUp}
        disabled={!canUndo}
        onClick={undo}
      />
      <IconButton
        label="Redo"
        shortcut="Ctrl+Shift+Z"
        icon={IconArrowForwardUp}
        disabled={!canRedo}
        onClick={redo}
      />
    </>
  );
}
