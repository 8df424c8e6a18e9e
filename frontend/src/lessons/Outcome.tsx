import { Loader, Table } from "@mantine/core";
import { useEffect } from "react";
import { api } from "../api/client";
import { useApi } from "../api/queries";
import type { Wire } from "../api/types";
import classes from "./lessons.module.css";
import { Conditions, Prose } from "./parts";
import { useEntry } from "./progress";

/** What the server measured on this student's own runs. */
export function Outcome({ lesson, sweep }: { lesson: Wire["LessonEntry"]; sweep: string }) {
  const [{ prediction }, note] = useEntry(lesson.id);
  const { data: outcome, error } = useApi(["outcome", sweep], () =>
    api.GET("/api/sweeps/{id}/outcome", { params: { path: { id: sweep } } }),
  );
  useEffect(() => void (outcome && note({ done: true })), [note, outcome]);
  if (error) return <p role="alert">{error.message}</p>;
  if (!outcome) return <Loader size="sm" m="md" aria-label="Measuring" role="status" />;
  const opening = prediction === lesson.answer ? "You were right:" : "Not quite. The answer is";
  return (
    <section className={classes.box} aria-label="Outcome" aria-live="polite">
      <h3>
        {outcome.holds
          ? `${opening} “${lesson.answer}”`
          : `These runs didn’t bear out the expected answer, “${lesson.answer}”`}
      </h3>
      <div className={classes.columns}>
        <div>
          <Table className={classes.means} horizontalSpacing={6} verticalSpacing={4}>
            <Table.Thead>
              <Table.Tr>
                <Table.Th>Mean over the seeds</Table.Th>
                {outcome.measures.map((title) => (
                  <Table.Th key={title}>{title}</Table.Th>
                ))}
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {Object.keys(lesson.arms).map((arm) => (
                <Table.Tr key={arm}>
                  <Table.Td>{arm}</Table.Td>
                  {outcome.means[arm]?.map((mean, index) => (
                    <Table.Td key={index}>{mean}</Table.Td>
                  ))}
                </Table.Tr>
              ))}
            </Table.Tbody>
          </Table>
          <Conditions conditions={outcome.conditions} />
        </div>
        {lesson.caveat && (
          <div>
            <h4>How far it holds</h4>
            <Prose text={lesson.caveat} />
          </div>
        )}
      </div>
    </section>
  );
}
