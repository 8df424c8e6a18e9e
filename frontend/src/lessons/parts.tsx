/** What lessons and challenges both show. */
import { IconCheck, IconX } from "@tabler/icons-react";
import type { Wire } from "../api/types";
import { reset } from "../session/controls";
import { load } from "../draft/store";
import { wholeSpec } from "../settings/schema";
import classes from "./lessons.module.css";

export const Prose = ({ text }: { text: string }) =>
  text.split(/\n\s*\n/).map((paragraph, index) => <p key={index}>{paragraph}</p>);

export function Conditions({ conditions }: { conditions: Wire["Condition"][] }) {
  return (
    <ul className={classes.conditions}>
      {conditions.map(({ text, holds }, index) => {
        const Icon = holds ? IconCheck : IconX;
        return (
          <li key={index} data-holds={holds}>
            <Icon size={16} role="img" aria-label={holds ? "Met:" : "Not met:"} />
            {text}
          </li>
        );
      })}
    </ul>
  );
}

/** As an untrained net of the student's own. Undo brings back the draft that it replaces. */
export function openInPlayground(spec: Wire["RunSpec"]): void {
  load(wholeSpec(spec));
  reset();
  location.hash = "#/";
}
