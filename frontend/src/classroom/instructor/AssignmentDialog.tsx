import { Button, Group, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { api } from "../../api/client";
import { useApi } from "../../api/queries";
import type { Wire } from "../../api/types";
import { openInPlayground } from "../../lessons/parts";
import { linkTo } from "../../lessons/progress";
import { Awaited } from "../../ui/Awaited";
import { Dialog } from "../../ui/Dialog";
import { plural } from "../../ui/format";
import shared from "../classroom.module.css";
import { passMark, rulesOf } from "../lockable";
import { countsOf, gradeText } from "../marks";
import { timing } from "../times";
import { tryToChange } from "./classroom";
import { Confirm } from "./Confirm";
import { CsvButton } from "./CsvButton";
import { EditForm } from "./TermsFields";

type Assignment = Wire["Assignment"];

const PLAIN = { variant: "default", size: "compact-sm" };

/** One assignment: its terms, what can be done to it, and everyone's work on it. */
export function AssignmentDialog(props: { assignment: Assignment; onClose: () => void }) {
  const { assignment, onClose } = props;
  const { id, title, status, lesson, question } = assignment;
  const [editing, setEditing] = useState(false);
  const request = { params: { path: { id } } };
  const end = () =>
    tryToChange("It goes on", api.POST("/api/classroom/assignments/{id}/end", request));
  function remove() {
    onClose();
    tryToChange("It is still there", api.DELETE("/api/classroom/assignments/{id}", request));
  }
  function tryIt() {
    if (lesson) location.hash = linkTo(lesson);
    else openInPlayground(assignment.spec);
  }
  return (
    <Dialog title={title} width={680} onClose={onClose}>
      {editing ? (
        <EditForm assignment={assignment} onDone={() => setEditing(false)} />
      ) : (
        <Stack gap="sm">
          <div>
            <Text fw={550}>{timing(assignment)}</Text>
            <Text size="sm" c="dimmed">
              {termsOf(assignment)}
            </Text>
          </div>
          <Group gap="xs">
            <CsvButton path={`results.csv?assignment=${id}`}>Results as CSV</CsvButton>
            <Button {...PLAIN} onClick={tryIt}>
              Try it
            </Button>
            <Button {...PLAIN} onClick={() => setEditing(true)}>
              Edit
            </Button>
            {status === "open" && (
              <Confirm
                warning="Every run is marked as it stands, even if it is still training. Then the locks are lifted, and nothing more can be handed in."
                action="End the assignment"
                onConfirm={end}
              >
                {(open) => (
                  <Button {...PLAIN} onClick={open}>
                    End
                  </Button>
                )}
              </Confirm>
            )}
            <Confirm
              warning="Its marks, written answers and submissions are deleted for good."
              action="Delete the assignment"
              onConfirm={remove}
            >
              {(open) => (
                <Button {...PLAIN} c="var(--mantine-color-error)" onClick={open}>
                  Delete
                </Button>
              )}
            </Confirm>
          </Group>
          {question && <p className={shared.written}>You asked: {question}</p>}
          {status !== "scheduled" && <Results {...assignment} />}
        </Stack>
      )}
    </Dialog>
  );
}

function termsOf(assignment: Assignment): string {
  const { lesson, free_play, goals, secret_test } = assignment;
  if (lesson) return "A student has done it once they have run the lesson’s experiment to its end.";
  const sentences = [
    rulesOf(assignment, "Students"),
    !free_play && "No free play",
    goals.length > 0 && `They pass with ${passMark(goals)}`,
    secret_test &&
      `Scores are on a secret test, with ${plural(secret_test.submissions, "submission")} each`,
  ];
  return `${sentences.filter(Boolean).join(". ")}.`;
}

function Results({ id, lesson }: Assignment) {
  const { data, error } = useApi(
    ["classroom", "results", id],
    (signal) =>
      api.GET("/api/classroom/results", { params: { query: { assignment: id } }, signal }),
    { refetchInterval: 10_000 },
  );
  if (!data) return <Awaited error={error?.message} height={120} />;
  return (
    <ul className={shared.list} aria-label="Results">
      {data.results.map((result) => {
        const { student, grade, hand_in } = result;
        const notes = [
          student.removed && "removed",
          ...countsOf(result),
          grade.submissions > 0 && plural(grade.submissions, "submission"),
          hand_in.nickname && `as “${hand_in.nickname}”`,
        ];
        return (
          <li key={student.id}>
            <div>
              <b>{student.name}</b>
              <small>{notes.filter(Boolean).join(" · ")}</small>
            </div>
            <span className={grade.passed ? shared.passed : shared.standing}>
              {gradeText(grade, !!lesson) || "–"}
            </span>
            {grade.answered && <blockquote className={shared.written}>{hand_in.answer}</blockquote>}
          </li>
        );
      })}
    </ul>
  );
}
