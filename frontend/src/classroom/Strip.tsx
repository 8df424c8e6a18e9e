import type { Icon } from "@tabler/icons-react";
import type { ReactNode } from "react";
import classes from "./classroom.module.css";

interface Props {
  label: string;
  icon: Icon;
  title: string;
  note: string;
  /** Without the tint, when nothing is locked by it. */
  quiet?: boolean;
  children: ReactNode;
}

/** A row across the playground that says whose rules hold in it. */
export function Strip({ label, icon: Glyph, title, note, quiet, children }: Props) {
  return (
    <section aria-label={label} className={classes.strip} data-quiet={quiet || undefined}>
      <p>
        <Glyph size={17} aria-hidden />
        <b>{title}</b>
        <span title={note}>{note}</span>
      </p>
      <div>{children}</div>
    </section>
  );
}
