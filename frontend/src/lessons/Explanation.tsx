import type { Wire } from "../api/types";
import { Formula } from "../ui/Formula";
import classes from "./lessons.module.css";
import { Prose } from "./parts";

export const Reasoning = ({ lesson }: { lesson: Wire["LessonEntry"] }) => (
  <>
    <Prose text={lesson.explanation} />
    {lesson.formula && <Formula tex={lesson.formula} />}
  </>
);

/** After the experiment. A lesson with no introduction has given its reasoning already. */
export function Explanation({ lesson }: { lesson: Wire["LessonEntry"] }) {
  return (
    <div className={classes.columns}>
      {lesson.introduction && (
        <div>
          <h3>Why</h3>
          <Reasoning lesson={lesson} />
        </div>
      )}
      {lesson.caveat && (
        <div>
          <h3>Keep in mind</h3>
          <Prose text={lesson.caveat} />
        </div>
      )}
    </div>
  );
}
