import { IconLock, IconLockOpen } from "@tabler/icons-react";
import type { LayerSummary } from "../api/types";
import { useLockAt } from "../draft/locks";
import { editAt, useDraft } from "../draft/store";
import { getAt, type Path } from "../settings/paths";
import classes from "./Card.module.css";

/** Freezes a layer that has weights. The keyboard finds the same switch in the card's settings. */
export function Padlock({ path, summary }: { path: Path; summary: LayerSummary | undefined }) {
  const setting = [...path, "frozen"];
  const own = useDraft(({ spec }) => getAt(spec, setting)) as boolean | undefined;
  const locked = !!useLockAt(setting);
  if (own === undefined || !summary?.parameters) return null;
  const frozen = own || !summary.trainable; // its block may be
  if (locked && !frozen) return null;
  const Glyph = frozen ? IconLock : IconLockOpen;
  return (
    <button
      type="button"
      tabIndex={-1}
      className={classes.padlock}
      aria-label={`Freeze layer ${summary.name}`}
      aria-pressed={frozen}
      title={frozen ? "Frozen: its weights stay as they are" : "Freeze its weights"}
      disabled={locked}
      onClick={() => editAt(setting, !own)}
    >
      <Glyph size={13} stroke={2} aria-hidden />
    </button>
  );
}
