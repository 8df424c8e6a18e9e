import { Button, Group, Radio } from "@mantine/core";
import { IconPlayerPlayFilled } from "@tabler/icons-react";
import { useState } from "react";
import { answer, api } from "../api/client";
import type { Wire } from "../api/types";
import { ActionButton } from "../ui/action";
import { DataPictures } from "./DataPictures";
import { Experiment } from "./Experiment";
import { Reasoning } from "./Explanation";
import classes from "./lessons.module.css";
import { openInPlayground, Prose } from "./parts";
import { useEntry } from "./progress";

/** See the data, predict, run, and only then read why. */
export function Lesson({ lesson }: { lesson: Wire["LessonEntry"] }) {
  const [{ prediction, sweep }, note] = useEntry(lesson.id);
  const [started, setStarted] = useState<string>();
  const arms = Object.entries(lesson.arms);
  async function run() {
    const { id } = await answer(
      api.POST("/api/lessons/{id}/run", { params: { path: { id: lesson.id } } }),
    );
    setStarted(id);
    note({ sweep: id });
  }
  return (
    <>
      <div className={classes.question}>
        <div>
          {lesson.introduction ? (
            <Prose text={lesson.introduction} />
          ) : (
            <Reasoning lesson={lesson} />
          )}
        </div>
        <DataPictures lesson={lesson.id} />
        <div className={classes.box}>
          <h3>Predict</h3>
          <Radio.Group
            label={lesson.question}
            value={prediction ?? null}
            onChange={(choice) => note({ prediction: choice })}
            readOnly={!!sweep}
          >
            {lesson.choices.map((choice) => (
              <Radio key={choice} mt="xs" value={choice} label={choice} />
            ))}
          </Radio.Group>
          <Group mt="md" gap="sm">
            <ActionButton
              variant={sweep ? "default" : "filled"}
              leftSection={!sweep && <IconPlayerPlayFilled size={14} />}
              disabled={!sweep && !prediction}
              action={sweep ? () => note({ sweep: null, prediction: null }) : run}
              failure="The lesson can’t start"
            >
              {sweep ? "Start over" : "Run the experiment"}
            </ActionButton>
            <span className={classes.aside}>
              {!prediction && "Choose an answer first. A guess is fine."}
            </span>
          </Group>
        </div>
      </div>
      {sweep && <Experiment key={sweep} lesson={lesson} id={sweep} fresh={sweep === started} />}
      {sweep && (
        <Group role="group" aria-label="Open in the playground" mt="lg" gap="xs">
          <span className={classes.aside}>Open in the playground:</span>
          {arms.map(([label, spec]) => (
            <Button key={label} variant="default" size="xs" onClick={() => openInPlayground(spec)}>
              {label}
            </Button>
          ))}
        </Group>
      )}
    </>
  );
}
