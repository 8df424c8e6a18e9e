import { Loader } from "@mantine/core";
import { useEffect } from "react";
import { api } from "../api/client";
import { useApi } from "../api/queries";
import type { Wire } from "../api/types";
import classes from "./lessons.module.css";
import { Prose } from "./parts";
import { useEntry } from "./progress";

function heading({ answer, choices }: Wire["LessonEntry"], holds: boolean, prediction: string) {
  if (!holds) return `These runs didn’t bear out the expected answer, “${answer}”`;
  if (prediction === answer) return `You were right: “${answer}”`;
  // The choices may have been reworded since the prediction was made.
  return `${choices.includes(prediction) ? "Not quite. " : ""}The answer is “${answer}”`;
}

/** What the server measured on this student's own runs. */
export function Outcome({ lesson, sweep }: { lesson: Wire["LessonEntry"]; sweep: string }) {
  const [{ prediction }, note] = useEntry(lesson.id);
  const { data: outcome, error } = useApi(["outcome", sweep], () =>
    api.GET("/api/sweeps/{id}/outcome", { params: { path: { id: sweep } } }),
  );
  useEffect(() => void (outcome && note({ done: true })), [note, outcome]);
  if (error) return <p role="alert">{error.message}</p>;
  if (!outcome) return <Loader size="sm" m="md" aria-label="Measuring" role="status" />;
  return (
    <section className={classes.box} aria-label="Outcome" aria-live="polite">
      <h3>{heading(lesson, outcome.holds, prediction ?? "")}</h3>
      <Prose text={outcome.finding} />
      {lesson.seeds > 1 && (
        <span className={classes.aside}>
          Each number is an average of {lesson.seeds} runs, each with its own random draws.
        </span>
      )}
    </section>
  );
}
