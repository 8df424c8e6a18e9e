import { Alert, Button, Group } from "@mantine/core";
import { useHash } from "@mantine/hooks";
import { IconArrowRight } from "@tabler/icons-react";
import { useEffect } from "react";
import { api } from "../api/client";
import { useApi } from "../api/queries";
import type { Wire } from "../api/types";
import { Awaited } from "../ui/Awaited";
import { useChallenges } from "./attempt";
import { Challenge } from "./Challenge";
import { type Chapter, Contents, type Item } from "./Contents";
import { Exercise } from "./Exercise";
import { Lesson } from "./Lesson";
import classes from "./lessons.module.css";
import { challengeKey, exerciseKey, linkTo, useBookmark, useProgress } from "./progress";

/** The course's contents beside the lesson, challenge or exercise that is open. */
export function LessonsPage() {
  const progress = useProgress();
  const course = useApi(["lessons"], () => api.GET("/api/lessons"));
  const tasks = useChallenges();
  if (!course.data || !tasks.data || !progress.data)
    return (
      <Awaited error={(course.error ?? tasks.error ?? progress.error)?.message} height={200} />
    );
  const chapters = arrange(course.data, tasks.data.challenges);
  return <Course chapters={chapters} problems={course.data.problems} />;
}

/** The weeks, and after them the instructor's own files, under their own headings. */
function arrange(
  { lessons, weeks }: Wire["LessonList"],
  challenges: Wire["ChallengeEntry"][],
): Chapter[] {
  const weekOf = (id: string) => weeks.find((week) => week.challenges.includes(id))?.title;
  const placed: [string, Item][] = [
    ...lessons.map((one): [string, Item] => [
      one.chapter,
      { key: one.id, kind: "Lesson", title: one.title, body: <Lesson lesson={one} /> },
    ]),
    ...challenges.map((one): [string, Item] => [
      weekOf(one.id) ?? "More challenges",
      {
        key: challengeKey(one.id),
        kind: "Challenge",
        title: one.title,
        body: <Challenge challenge={one} />,
      },
    ]),
    ...weeks.flatMap((week) =>
      week.exercises.map((one): [string, Item] => [
        week.title,
        {
          key: exerciseKey(one.id),
          kind: "Exercise",
          title: one.title,
          body: <Exercise exercise={one} />,
        },
      ]),
    ),
  ];
  const titles = new Set([...weeks.map(({ title }) => title), ...placed.map(([title]) => title)]);
  return [...titles].map((title, index) => ({
    name: index < weeks.length ? `Week ${index + 1}: ${title}` : title,
    items: placed.filter(([under]) => under === title).map(([, item]) => item),
  }));
}

/** “Next” goes with its sheet, which would leave the keyboard nowhere. */
function catchFocus(heading: HTMLElement | null): void {
  if (document.activeElement === document.body) heading?.focus({ preventScroll: true });
}

function Course({ chapters, problems }: { chapters: Chapter[]; problems: string[] }) {
  const [hash] = useHash({ getInitialValueInEffect: false });
  const last = useBookmark.getState().open; // only read, so as not to follow another tab
  const inOrder = chapters.flatMap((chapter) => chapter.items);
  const item =
    inOrder.find(({ key }) => linkTo(key) === hash) ??
    inOrder.find(({ key }) => key === last) ??
    inOrder[0];
  const open = item?.key ?? null;
  useEffect(() => {
    if (!open) return;
    useBookmark.setState({ open });
    history.replaceState(null, "", linkTo(open)); // the address is then a link to it
    scrollTo(0, 0);
  }, [open, hash]);
  if (!item) return null;
  const next = inOrder[inOrder.indexOf(item) + 1];
  return (
    <div className={classes.page}>
      <Contents chapters={chapters} open={item.key} />
      <article key={item.key} className={classes.sheet} aria-label={item.title}>
        {problems.map((problem) => (
          <Alert key={problem} color="red" mb="sm" title="A lesson file was left out">
            {problem}
          </Alert>
        ))}
        <header>
          <span className={classes.aside}>
            {chapters.find(({ items }) => items.includes(item))?.name} · {item.kind}
          </span>
          <h2 ref={catchFocus} tabIndex={-1} data-autofocus>
            {item.title}
          </h2>
        </header>
        {item.body}
        {next && (
          <Group justify="flex-end" mt="lg">
            <Button
              component="a"
              href={linkTo(next.key)}
              variant="light"
              rightSection={<IconArrowRight size={14} />}
            >
              Next: {next.title}
            </Button>
          </Group>
        )}
      </article>
    </div>
  );
}
