import { Alert, Button, Loader, NativeSelect } from "@mantine/core";
import { IconArrowRight, IconCheck } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { api, useConnection } from "../api/client";
import { useAnswer } from "../api/useAnswer";
import { Panel } from "../ui/Panel";
import { Challenge } from "./Challenge";
import { Lesson } from "./Lesson";
import classes from "./lessons.module.css";
import { challengeKey, lessonKey, openEntry, useProgress } from "./progress";

interface Item {
  key: string;
  title: string;
  chapter: string;
  body: ReactNode;
}

/** The course's contents beside the lesson or challenge that is open. */
export function LessonsPage() {
  const connection = useConnection();
  const course = useAnswer(connection, () => api.GET("/api/lessons"));
  const tasks = useAnswer(connection, () => api.GET("/api/challenges"));
  const open = useProgress((progress) => progress.open);
  const error = course.error ?? tasks.error;
  if (error) return <Alert className={classes.alone} color="red" title={error} />;
  if (!course.body || !tasks.body) {
    return <Loader m="xl" mx="auto" display="block" aria-label="Loading" role="status" />;
  }
  const items: Item[] = [
    ...course.body.lessons.map((lesson) => ({
      key: lessonKey(lesson.id),
      title: lesson.title,
      chapter: lesson.chapter,
      body: <Lesson lesson={lesson} />,
    })),
    ...tasks.body.challenges.map((challenge) => ({
      key: challengeKey(challenge.id),
      title: challenge.title,
      chapter: "Challenges",
      body: <Challenge challenge={challenge} />,
    })),
  ];
  const chapters = [...new Set(items.map(({ chapter }) => chapter))].map((name) => ({
    name,
    items: items.filter(({ chapter }) => chapter === name),
  }));
  const inOrder = chapters.flatMap((chapter) => chapter.items);
  const item = inOrder.find(({ key }) => key === open) ?? inOrder[0];
  if (!item) return null;
  const next = inOrder[inOrder.indexOf(item) + 1];
  return (
    <div className={classes.page}>
      <Contents chapters={chapters} open={item.key} />
      <article key={item.key} className={classes.sheet} aria-label={item.title}>
        {course.body.problems.map((problem) => (
          <Alert key={problem} color="red" mb="sm" title="A lesson file was left out">
            {problem}
          </Alert>
        ))}
        <header>
          <div>
            <span className={classes.aside}>{item.chapter}</span>
            <h2>{item.title}</h2>
          </div>
          {next && (
            <Button
              variant="default"
              size="xs"
              rightSection={<IconArrowRight size={14} />}
              onClick={() => openEntry(next.key)}
            >
              Next
            </Button>
          )}
        </header>
        {item.body}
      </article>
    </div>
  );
}

interface ContentsProps {
  chapters: { name: string; items: Item[] }[];
  open: string;
}

const intoView = (element: HTMLElement | null) =>
  void element?.scrollIntoView({ block: "nearest" });

function Contents({ chapters, open }: ContentsProps) {
  const entries = useProgress((progress) => progress.entries);
  const all = chapters.flatMap(({ items }) => items);
  const isDone = ({ key }: Item) => entries[key]?.done;
  return (
    <>
      <NativeSelect
        className={classes.picker}
        aria-label="Lesson or challenge"
        value={open}
        onChange={(event) => openEntry(event.target.value)}
        data={chapters.map(({ name, items }) => ({
          group: name,
          items: items.map((one) => ({
            value: one.key,
            label: `${one.title}${isDone(one) ? " ✓" : ""}`,
          })),
        }))}
      />
      <div className={classes.contents}>
        <Panel title="Course" note={`${all.filter(isDone).length} of ${all.length} done`}>
          <nav aria-label="Lessons and challenges">
            {chapters.map(({ name, items }) => (
              <div key={name}>
                <h3>{name}</h3>
                {items.map((one) => (
                  <button
                    key={one.key}
                    ref={one.key === open ? intoView : undefined}
                    aria-current={one.key === open}
                    onClick={() => openEntry(one.key)}
                  >
                    {one.title}
                    {isDone(one) && <IconCheck size={15} role="img" aria-label="done" />}
                  </button>
                ))}
              </div>
            ))}
          </nav>
        </Panel>
      </div>
    </>
  );
}
