import { Anchor, Checkbox, Code } from "@mantine/core";
import type { Wire } from "../api/types";
import { helpOn } from "../help/links";
import classes from "./lessons.module.css";
import { Prose } from "./parts";
import { exerciseKey, useEntry } from "./progress";

/** An exercise is done in an editor, so the page says how to begin, and takes the student's word. */
export function Exercise({ exercise: { id, introduction } }: { exercise: Wire["ExerciseEntry"] }) {
  const [progress, note] = useEntry(exerciseKey(id));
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
        <Checkbox
          mt="md"
          label="My work has passed the check"
          checked={!!progress.done}
          onChange={({ target }) => note({ done: target.checked })}
        />
      </div>
    </div>
  );
}
