/** The line under the player: what the net is for, what to try next, and the way in for a newcomer. */
import { Anchor, Button, Switch } from "@mantine/core";
import { IconSchool, IconX } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { useFindings } from "../coach/Coach";
import { useChecked } from "../draft/check";
import { useLocks } from "../draft/locks";
import { useEntry, useProgress } from "../lessons/progress";
import { hasEnded, useSession } from "../session/store";
import { setSimpleView, useSimpleView } from "../shell/simpleView";
import { IconButton } from "../ui/IconButton";
import classes from "./Guide.module.css";
import { linkToStage, PROGRESS_KEY } from "./stages";

export function Guide() {
  const goal = useChecked(({ task }) => task?.goal);
  const next = useNextStep();
  const simple = useSimpleView();
  return (
    <section className={classes.guide} aria-label="Guide">
      <div className={classes.words}>
        <p title={goal} data-yields={next ? "" : undefined}>
          <b>The net’s goal</b> {goal}
        </p>
        <p aria-live="polite">
          {next && (
            <>
              <b>What next</b> {next}
            </>
          )}
        </p>
      </div>
      <Offer />
      <Switch
        size="xs"
        label="Simple view"
        checked={simple}
        onChange={({ target }) => setSimpleView(target.checked)}
      />
    </section>
  );
}

/** Nothing until the run has ended and the coach has had its say. */
function useNextStep(): ReactNode {
  const ended = useSession(
    ({ run, setAside }) => !!run && hasEnded(run) && run.status !== "failed" && !setAside,
  );
  const compared = useSession(({ previous }) => !!previous);
  const locks = useLocks();
  const { data, isPlaceholderData } = useFindings();
  if (!ended || !data || isPlaceholderData) return null;
  if (data.findings.length) return "The coach has noticed something. Open its note above.";
  if (locks) return "See whether the run meets its goals.";
  if (!compared) return "Change one thing, such as the rate, and play again to compare the curves.";
  return (
    <>
      Choose other data, or put an idea to the test in{" "}
      <Anchor href="#/lessons" inherit underline="always">
        a lesson
      </Anchor>
      .
    </>
  );
}

/** It stands out until it has been taken or skipped. After that it is a quiet link. */
function Offer() {
  const { isPending } = useProgress();
  const [{ done }, record] = useEntry(PROGRESS_KEY);
  const atWork = useLocks((locks) => !!locks);
  if (isPending) return <div className={classes.offer} />;
  if (done || atWork) {
    return (
      <div className={classes.offer}>
        <Anchor href={linkToStage(0)} size="xs" c="dimmed">
          Introduction
        </Anchor>
      </div>
    );
  }
  return (
    <div className={classes.offer}>
      <Button
        component="a"
        href={linkToStage(0)}
        size="compact-xs"
        leftSection={<IconSchool size={14} aria-hidden />}
      >
        New here? Try one neuron
      </Button>
      <IconButton
        label="Skip the introduction"
        icon={IconX}
        iconSize={14}
        size={24}
        onClick={() => record({ done: true })}
      />
    </div>
  );
}
