import type { ReactNode } from "react";
import classes from "./classroom.module.css";

/** What a button does, and the button. */
export function Row({ text, children }: { text: ReactNode; children: ReactNode }) {
  return (
    <div className={classes.row}>
      <p>{text}</p>
      {children}
    </div>
  );
}
