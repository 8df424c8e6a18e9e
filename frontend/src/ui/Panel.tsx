import { IconHelp } from "@tabler/icons-react";
import { type ReactNode, useId } from "react";
import { helpOn, type Topic } from "../help/links";
import classes from "./Panel.module.css";

interface Props {
  title: string;
  /** Beside the title: a figure or a legend. */
  note?: ReactNode;
  /** At the far end of the title's row: buttons. */
  actions?: ReactNode;
  /** Where the manual explains it. */
  help?: Topic;
  children: ReactNode;
}

/** A titled box that fills its cell of the page. Its body is a flex column. */
export function Panel({ title, note, actions, help, children }: Props) {
  const id = useId();
  return (
    <section className={classes.panel} aria-labelledby={id}>
      <div className={classes.head}>
        <h2 id={id}>{title}</h2>
        <div className={classes.note}>{note}</div>
        {help && (
          <a {...helpOn(help)} className={classes.help} title="Help" aria-describedby={id}>
            <IconHelp size={16} stroke={1.5} aria-hidden />
          </a>
        )}
        {actions}
      </div>
      <div className={classes.body}>{children}</div>
    </section>
  );
}
