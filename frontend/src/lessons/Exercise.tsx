import { Anchor, Code } from "@mantine/core";
import type { Wire } from "../api/types";
import { helpOn } from "../help/links";
import classes from "./lessons.module.css";
import { Prose } from "./parts";

/** An exercise is done in an editor, so the page only says what it is and how to begin. */
export function Exercise({ exercise: { id, introduction } }: { exercise: Wire["ExerciseEntry"] }) {
  return (
    <div className={classes.columns}>
      <div>
        <Prose text={introduction} />
        <p>
          You write this in Python with NumPy, on a computer where nablab is installed. The manual
          has{" "}
          <Anchor inherit underline="always" {...helpOn("exercises")}>
            more about exercises
          </Anchor>
          .
        </p>
      </div>
      <div className={classes.box}>
        <h3>In a terminal</h3>
        <p>Make a file that has the formulas, and gaps for your code:</p>
        <p>
          <Code>nablab exercise start {id}</Code>
        </p>
        <p>Fill in the gaps, and then have your work checked:</p>
        <Code>nablab exercise check {id}.py</Code>
      </div>
    </div>
  );
}
