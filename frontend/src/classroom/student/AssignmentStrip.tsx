import { Button, Text } from "@mantine/core";
import { IconCheck, IconClipboardText } from "@tabler/icons-react";
import type { Wire } from "../../api/types";
import classes from "../classroom.module.css";
import { useMe } from "../identity";
import { rulesOf } from "../lockable";
import { countsOf, markText, NOT_COMPARABLE } from "../marks";
import { Strip } from "../parts";
import { timing } from "../times";
import { isOpen, leave, openAssignment, show, takesHandIn, useSeen, useWork } from "./assignment";

const PLAIN = { size: "compact-sm", variant: "default" };
const STRIP = { label: "Assignment", icon: IconClipboardText };

/** The assignment that the student is working on, or else the one to offer them. */
export function AssignmentStrip() {
  const work = useMe((me) => me.work);
  const { id, working } = useWork();
  const seen = useSeen(({ ids }) => ids);
  const open = work.filter(isOpen);
  const last = open.find(({ assignment }) => assignment.id === id);
  const unseen = open.filter(({ assignment }) => ![...seen, id].includes(assignment.id));
  const binding = open.filter(({ assignment }) => !assignment.free_play && assignment.locked[0]);
  const all = work.length > 1 && (
    <Button {...PLAIN} onClick={() => show("list")}>
      {unseen.length ? `Assignments (${unseen.length} new)` : "Assignments"}
    </Button>
  );

  if (last && working && (!binding.length || binding.includes(last))) {
    const { assignment } = last;
    const note = [assignment.due && timing(assignment), rulesOf(assignment)].filter(Boolean);
    return (
      <Strip {...STRIP} title={assignment.title} note={note.join(" · ")}>
        <Standing {...last} />
        <Button {...PLAIN} onClick={() => show("instructions", id)}>
          Instructions
        </Button>
        {takesHandIn(assignment) && (
          <Button size="compact-sm" onClick={() => show("hand in", id)}>
            Hand in
          </Button>
        )}
        {all}
        {!binding.length && (
          <Button {...PLAIN} onClick={leave}>
            Free play
          </Button>
        )}
      </Strip>
    );
  }

  const toDo = open.filter(({ assignment, grade }) => !(assignment.lesson && grade.passed));
  const offered = binding.at(-1) ?? unseen.at(-1) ?? last ?? toDo.at(-1);
  if (!offered) return null;
  const { assignment } = offered;
  const [isNew, bound] = [unseen.includes(offered), binding.length > 0];
  const note = bound
    ? "Until it ends, only nets that keep its locks can train."
    : isNew || assignment.lesson
      ? `${assignment.due ? timing(assignment) : "Open it when you are ready"}. Your runs are kept.`
      : `Only runs that keep the locks of “${assignment.title}” count for it.`;
  const title = bound || assignment.lesson ? assignment.title : "Free play";
  return (
    <Strip
      {...STRIP}
      title={isNew ? `New assignment: ${assignment.title}` : title}
      note={note}
      quiet={!isNew}
    >
      <Standing {...offered} />
      {all}
      <Button size="compact-sm" onClick={() => openAssignment(assignment)}>
        {isNew ? "Open the assignment" : "Back to the assignment"}
      </Button>
    </Strip>
  );
}

function Standing(mine: Wire["MyAssignment"]) {
  const { best, assignment, not_comparable } = mine;
  const which = assignment.secret_test ? "Best on validation" : "Your best";
  return (
    <>
      {" "}
      <span role="status" className={best?.passed ? classes.passed : classes.standing}>
        {best?.passed && <IconCheck size={14} stroke={2.6} aria-hidden />}
        {best?.passed === false && "Not passed yet"}
        {best && best.passed !== false && (best.passed ? "Passed" : `${which}: ${markText(best)}`)}
      </span>
      <Text span size="xs" c="dimmed" title={not_comparable ? NOT_COMPARABLE : undefined}>
        {countsOf(mine).join(" · ")}
      </Text>
    </>
  );
}
