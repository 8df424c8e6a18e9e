import { Anchor, Button, Group, Stack, Text } from "@mantine/core";
import { useEffect } from "react";
import type { Wire } from "../../api/types";
import { Judge } from "../../lessons/Judge";
import { Conditions, Prose } from "../../lessons/parts";
import { challengeKey, linkTo } from "../../lessons/progress";
import { Dialog } from "../../ui/Dialog";
import { plural } from "../../ui/format";
import classes from "../classroom.module.css";
import { useMe } from "../identity";
import { inWords } from "../lockable";
import { gradeText, NOT_COMPARABLE } from "../marks";
import { timing } from "../times";
import { saveAnswers } from "./answers";
import { isOpen, openAssignment, show, startOver, takesHandIn, useShown } from "./assignment";
import { HandIn } from "./HandIn";

type Mine = Wire["MyAssignment"];

const close = () => show();

/** A student's assignments, over whichever page they are on. */
export function AssignmentDialogs() {
  const { view, id } = useShown();
  const work = useMe((me) => me.work);
  const mine = work.find(({ assignment }) => assignment.id === id);
  useEffect(saveAnswers, []);
  if (view === "list") return <List work={work} />;
  if (!view || !mine) return null;
  return view === "hand in" ? <HandIn mine={mine} onClose={close} /> : <Instructions {...mine} />;
}

function List({ work }: { work: Mine[] }) {
  const dueAt = ({ assignment: { due } }: Mine) => (due ? Date.parse(due) : Number.MAX_VALUE);
  const open = work.filter(isOpen).sort((a, b) => dueAt(a) - dueAt(b));
  const closed = work.filter((one) => !isOpen(one)).reverse();
  return (
    <Dialog title="Your assignments" width={600} onClose={close}>
      <ul className={classes.list}>
        {[...open, ...closed].map((mine) => (
          <Row key={mine.assignment.id} {...mine} />
        ))}
      </ul>
    </Dialog>
  );
}

function Row(mine: Mine) {
  const { assignment, grade } = mine;
  const { id, title, lesson, question, secret_test } = assignment;
  const notes = [
    timing(assignment),
    secret_test && !grade.submissions && "nothing submitted",
    question && (grade.answered ? "answered" : "not answered"),
  ];
  function open() {
    if (!lesson) location.hash = "#/";
    openAssignment(assignment);
  }
  return (
    <li>
      <div>
        <b>{title}</b>
        <small>{notes.filter(Boolean).join(" · ")}</small>
      </div>
      <span className={grade.passed ? classes.passed : classes.standing}>
        {gradeText(grade, !!lesson)}
      </span>
      {takesHandIn(assignment) && (
        <Button size="xs" variant="default" onClick={() => show("hand in", id)}>
          {isOpen(mine) ? "Hand in" : "Look back"}
        </Button>
      )}
      {isOpen(mine) && (
        <Button size="xs" onClick={open}>
          Open
        </Button>
      )}
    </li>
  );
}

function Instructions(mine: Mine) {
  const { assignment } = mine;
  const { title, instructions, challenge, lesson, question } = assignment;
  function restart() {
    startOver(assignment);
    close();
  }
  return (
    <Dialog title={title} width={560} onClose={close}>
      <Stack gap="sm">
        {assignment.due && <Text fw={550}>{timing(assignment)}</Text>}
        {instructions && (
          <div className={classes.prose}>
            <Prose text={instructions} />
          </div>
        )}
        {!lesson && <Terms {...mine} />}
        <Text size="xs" c="dimmed">
          {howItIsMarked(assignment)} {question && "Write your answer under Hand in. "}
          {challenge && (
            <Anchor
              inherit
              underline="always"
              href={linkTo(challengeKey(challenge))}
              onClick={close}
            >
              Get a hint
            </Anchor>
          )}
        </Text>
        {lesson ? (
          <Group justify="end">
            {question && (
              <Button variant="default" onClick={() => show("hand in", assignment.id)}>
                Hand in
              </Button>
            )}
            <Button data-autofocus component="a" href={linkTo(lesson)} onClick={close}>
              Go to the lesson
            </Button>
          </Group>
        ) : (
          <Group justify="space-between">
            <Button variant="default" onClick={restart}>
              Start over
            </Button>
            <Button data-autofocus onClick={close}>
              Get to work
            </Button>
          </Group>
        )}
      </Stack>
    </Dialog>
  );
}

function howItIsMarked({ lesson, secret_test, challenge, locked }: Wire["Assignment"]): string {
  if (lesson) return "The lesson is done once you have run its experiment to the end.";
  const marking = secret_test
    ? `Your mark is your best score on a secret test set. You have ${plural(secret_test.submissions, "submission")}, under Hand in.`
    : "Each run that you start from now on is an attempt, and is marked when it pauses or ends. Your instructor sees your best, and how many attempts you made.";
  return locked.includes("data") || challenge ? marking : `${marking} ${NOT_COMPARABLE}`;
}

function Terms({ assignment, best }: Mine) {
  const { title, challenge, goals } = assignment;
  const { held, free } = inWords(assignment);
  const judged = best ? (
    <Conditions conditions={best.goals} />
  ) : (
    goals.map((goal) => <div key={goal}>{goal}</div>)
  );
  return (
    <dl className={classes.terms}>
      <dt>You may change</dt>
      <dd>{free.join(", ") || "nothing"}</dd>
      <dt>Locked</dt>
      <dd>{held.join(", ") || "nothing"}</dd>
      {goals.length > 0 && (
        <>
          <dt>Goals</dt>
          <dd>{challenge ? <Judge id={challenge} title={title} goals={goals} /> : judged}</dd>
        </>
      )}
    </dl>
  );
}
