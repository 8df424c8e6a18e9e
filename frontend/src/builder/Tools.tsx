import { IconArrowBackUp, IconArrowForwardUp, IconArrowsHorizontal } from "@tabler/icons-react";
import type { Spec } from "../api/types";
import { LockMark } from "../draft/LockMark";
import { breach, useLocks } from "../draft/locks";
import { redo, undo, useDraft } from "../draft/store";
import { useSimpleView } from "../shell/simpleView";
import { IconButton } from "../ui/IconButton";
import { useBuilder } from "./actions";
import { PresetMenu } from "./PresetMenu";
import { StartFromThisRun } from "./Start";

/** The buttons at the head of the builder. */
export function Tools() {
  const locks = useLocks();
  const allowed = (spec?: Spec) => !!spec && !breach(locks, spec);
  const canUndo = allowed(useDraft(({ past }) => past.at(-1)));
  const canRedo = allowed(useDraft(({ future }) => future[0]));
  const wide = useBuilder((state) => state.wide);
  const simple = useSimpleView();
  return (
    <>
      <LockMark path={["layers"]} topic="the network" />
      {!simple && <StartFromThisRun />}
      {!simple && !locks?.paths.length && <PresetMenu />}
      {!simple && (
        <IconButton
          label="Use the full width"
          icon={IconArrowsHorizontal}
          visibleFrom="sm"
          aria-pressed={wide}
          {...(wide && { variant: "light", color: "iris" })}
          onClick={() => useBuilder.setState({ wide: !wide })}
        />
      )}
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
