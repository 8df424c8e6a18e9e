import { Anchor, Group, Table, Text } from "@mantine/core";
import { IconCheck, IconMessage } from "@tabler/icons-react";
import { api } from "../../api/client";
import { useApi } from "../../api/queries";
import type { Wire } from "../../api/types";
import { Awaited } from "../../ui/Awaited";
import shared from "../classroom.module.css";
import { accuracyText } from "../marks";
import { CsvButton } from "./CsvButton";
import classes from "./instructor.module.css";

/** A row for each student, and a column for each assignment that has opened. */
export function Gradebook({ onOpen }: { onOpen: (assignment: string) => void }) {
  const { data: book, error } = useApi(
    ["classroom", "gradebook"],
    (signal) => api.GET("/api/classroom/gradebook", { signal }),
    { refetchInterval: 10_000 },
  );
  return (
    <>
      {book ? (
        <div className={classes.gradebook} role="group" aria-label="Grades" tabIndex={0}>
          <Table aria-label="Gradebook" verticalSpacing={6}>
            <Table.Thead>
              <Table.Tr>
                <Table.Th>Student</Table.Th>
                <Table.Th>
                  Lessons<small>of {book.lessons}</small>
                </Table.Th>
                {book.assignments.map((one) => (
                  <Table.Th key={one.id}>
                    <Anchor component="button" inherit onClick={() => onOpen(one.id)}>
                      {one.title}
                    </Anchor>
                    <small>{kindOf(one)}</small>
                  </Table.Th>
                ))}
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {book.rows.map(({ student, lessons_done, grades }) => (
                <Table.Tr key={student.id}>
                  <Table.Th scope="row">
                    {student.name}
                    {student.removed && <small>removed</small>}
                  </Table.Th>
                  <Table.Td>{lessons_done}</Table.Td>
                  {grades.map((grade, place) => (
                    <Table.Td key={place}>
                      <Grade {...grade} />
                    </Table.Td>
                  ))}
                </Table.Tr>
              ))}
            </Table.Tbody>
          </Table>
        </div>
      ) : (
        <Awaited error={error?.message} height={200} />
      )}
      <Group px={14} py={12} justify="space-between" gap="xs">
        <Text size="xs" c="dimmed">
          An assignment’s title opens its attempts and written answers.
        </Text>
        <CsvButton path="gradebook.csv">Gradebook as CSV</CsvButton>
      </Group>
    </>
  );
}

function kindOf({ lesson, secret_test, status }: Wire["Assignment"]): string {
  return `${lesson ? "lesson" : secret_test ? "secret test" : "validation"}, ${status}`;
}

function Grade({ score, metric, passed, answered }: Wire["Grade"]) {
  if (score === null && !passed && !answered) return "–";
  return (
    <span className={classes.grade}>
      {score !== null && accuracyText(score, metric)}
      {passed && (
        <IconCheck className={shared.passed} size={15} stroke={3} role="img" aria-label="Passed" />
      )}
      {answered && <IconMessage size={15} role="img" aria-label="Answered" />}
    </span>
  );
}
