import { Anchor, NativeSelect } from "@mantine/core";
import { IconCheck } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { helpOn } from "../help/links";
import { Panel } from "../ui/Panel";
import classes from "./lessons.module.css";
import { linkTo, useProgress } from "./progress";

export interface Item {
  key: string;
  kind: "Lesson" | "Challenge" | "Exercise";
  title: string;
  body: ReactNode;
}

/** A week of the course, or a heading of the instructor's own. */
export interface Chapter {
  name: string;
  items: Item[];
}

const intoView = (element: HTMLElement | null) =>
  void element?.scrollIntoView({ block: "nearest" });

const titled = ({ kind, title }: Item) => (kind === "Lesson" ? title : `${kind}: ${title}`);

/** The weeks, with one unfolded, beside the sheet. On a narrow screen, a menu above it. */
export function Contents({ chapters, open }: { chapters: Chapter[]; open: string }) {
  const entries = useProgress().data;
  const isDone = ({ key }: Item) => entries?.[key]?.done;
  const tally = (items: Item[]) => `${items.filter(isDone).length} of ${items.length}`;
  const forInstructors = (
    <Anchor size="xs" className={classes.plan} {...helpOn("course")}>
      The course, for instructors
    </Anchor>
  );
  return (
    <>
      <div className={classes.picker}>
        <NativeSelect
          aria-label="Lesson, challenge or exercise"
          value={open}
          onChange={(event) => (location.hash = linkTo(event.target.value))}
          data={chapters.map(({ name, items }) => ({
            group: name,
            items: items.map((one) => ({
              value: one.key,
              label: `${titled(one)}${isDone(one) ? " ✓" : ""}`,
            })),
          }))}
        />
        {forInstructors}
      </div>
      <div className={classes.contents}>
        <Panel
          title="Course"
          note={`${tally(chapters.flatMap(({ items }) => items))} done`}
          help="lessons"
        >
          <nav aria-label="Weeks">
            {chapters.map(({ name, items }) => (
              <details key={name} open={items.some(({ key }) => key === open)}>
                <summary>
                  {name} <span className={classes.aside}>{tally(items)}</span>
                </summary>
                {items.map((one) => (
                  <a
                    key={one.key}
                    ref={one.key === open ? intoView : undefined}
                    aria-current={one.key === open || undefined}
                    href={linkTo(one.key)}
                  >
                    {titled(one)}
                    {isDone(one) && <IconCheck size={15} role="img" aria-label="done" />}
                  </a>
                ))}
              </details>
            ))}
          </nav>
          {forInstructors}
        </Panel>
      </div>
    </>
  );
}
