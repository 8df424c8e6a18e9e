import { type ReactNode, useId } from "react";
import classes from "./Panel.module.css";

interface Props {
  title: string;
  /** Beside the title: a figure or a legend. */
  note?: ReactNode;
  /** At the far end of the title's row: buttons. */
  actions?: ReactNode;
  children: ReactNode;
}

/** A titled box that fills its cell of the page. Its body is a flex column. */
export function Panel({ title, note, actions, children }: Props) {
  const id = useId();
  return (
    <section className={classes.panel} aria-labelledby={id}>
      <div className={classes.head}>
        <h2 id={id}>{title}</h2>
        <div className={classes.note}>{note}</div>
        {actions}
      </div>
      <div className={classes.body}>{children}</div>
    </section>
  );
}
