import { Alert, Button, Group } from "@mantine/core";
import { useHash } from "@mantine/hooks";
import { IconArrowRight } from "@tabler/icons-react";
import { useEffect } from "react";
import { api } from "../api/client";
import { useApi } from "../api/queries";
import { Awaited } from "../ui/Awaited";
import { Challenge } from "./Challenge";
import { Contents, type Item } from "./Contents";
import { Lesson } from "./Lesson";
import classes from "./lessons.module.css";
import { challengeKey, linkTo, useBookmark, useProgress } from "./progress";

/** The course's contents beside the lesson or challenge that is open. */
export function LessonsPage() {
  const progress = useProgress();
  const course = useApi(["lessons"], () => api.GET("/api/lessons"));
  const tasks = useApi(["challenges"], () => api.GET("/api/challenges"));
  if (!course.data || !tasks.data || !progress.data)
    return (
      <Awaited error={(course.error ?? tasks.error ?? progress.error)?.message} height={200} />
    );
  const items: Item[] = [
    ...course.data.lessons.map((lesson) => ({
      key: lesson.id,
      title: lesson.title,
      chapter: lesson.chapter,
      body: <Lesson lesson={lesson} />,
    })),
    ...tasks.data.challenges.map((challenge) => ({
      key: challengeKey(challenge.id),
      title: challenge.title,
      chapter: "Challenges",
      body: <Challenge challenge={challenge} />,
    })),
  ];
  return <Course items={items} problems={course.data.problems} />;
}

/** “Next” goes with its sheet, which would leave the keyboard nowhere. */
function catchFocus(heading: HTMLElement | null): void {
  if (document.activeElement === document.body) heading?.focus({ preventScroll: true });
}

function Course({ items, problems }: { items: Item[]; problems: string[] }) {
  const [hash] = useHash({ getInitialValueInEffect: false });
  const last = useBookmark.getState().open; // only read, so as not to follow another tab
  const chapters = [...new Set(items.map(({ chapter }) => chapter))].map((name) => ({
    name,
    items: items.filter(({ chapter }) => chapter === name),
  }));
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
          <span className={classes.aside}>{item.chapter}</span>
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
