import { NativeSelect } from "@mantine/core";
import { IconCheck } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { moveByArrows } from "../ui/arrows";
import { Panel } from "../ui/Panel";
import classes from "./lessons.module.css";
import { linkTo, useProgress } from "./progress";

export interface Item {
  key: string;
  title: string;
  chapter: string;
  body: ReactNode;
}

interface Props {
  chapters: { name: string; items: Item[] }[];
  open: string;
}

const intoView = (element: HTMLElement | null) =>
  void element?.scrollIntoView({ block: "nearest" });

/** A list beside the sheet or, on a narrow screen, a menu above it. */
export function Contents({ chapters, open }: Props) {
  const entries = useProgress().data;
  const all = chapters.flatMap(({ items }) => items);
  const isDone = ({ key }: Item) => entries?.[key]?.done;
  return (
    <>
      <NativeSelect
        className={classes.picker}
        aria-label="Lesson or challenge"
        value={open}
        onChange={(event) => (location.hash = linkTo(event.target.value))}
        data={chapters.map(({ name, items }) => ({
          group: name,
          items: items.map((one) => ({
            value: one.key,
            label: `${one.title}${isDone(one) ? " ✓" : ""}`,
          })),
        }))}
      />
      <div className={classes.contents}>
        <Panel
          title="Course"
          help="lessons"
          note={`${all.filter(isDone).length} of ${all.length} done`}
        >
          <nav aria-label="Lessons and challenges" onKeyDown={moveByArrows}>
            {chapters.map(({ name, items }) => (
              <div key={name}>
                <h3>{name}</h3>
                {items.map((one) => (
                  <a
                    key={one.key}
                    ref={one.key === open ? intoView : undefined}
                    aria-current={one.key === open || undefined}
                    tabIndex={one.key === open ? 0 : -1}
                    href={linkTo(one.key)}
                  >
                    {one.title}
                    {isDone(one) && <IconCheck size={15} role="img" aria-label="done" />}
                  </a>
                ))}
              </div>
            ))}
          </nav>
        </Panel>
      </div>
    </>
  );
}
