import { Anchor, Button, Group, Stack, Text } from "@mantine/core";
import { IconCheck, IconClipboardText } from "@tabler/icons-react";
import type { Wire } from "../../api/types";
import { Judge } from "../../lessons/Judge";
import { Prose } from "../../lessons/parts";
import { challengeKey, linkTo } from "../../lessons/progress";
import { Dialog } from "../../ui/Dialog";
import classes from "../classroom.module.css";
import { useMe } from "../identity";
import { inWords, rulesOf } from "../lockable";
import { countsOf, markText, NOT_COMPARABLE } from "../marks";
import { Strip } from "../parts";
import { leave, startOver, openAssignment, useInstructionsOpen, useWork } from "./assignment";

/** The assignment in force, as the student stands with it. */
export function AssignmentStrip() {
  const assignment = useMe((me) => (me.student ? me.assignment : null));
  const { id, working } = useWork();
  const instructionsOpen = useInstructionsOpen();
  if (!assignment) return null;
  const { title, free_play, locked } = assignment;
  const strip = { label: "Assignment", icon: IconClipboardText };
  const isNew = id !== assignment.id;
  if (isNew || !working) {
    const bound = !free_play && locked.length > 0;
    const note = bound
      ? "Until it ends, only nets that keep its locks can train."
      : isNew
        ? "Open it when you are ready. Your runs are kept."
        : `Only runs that keep the locks of “${title}” count for it.`;
    const heading = isNew ? `New assignment: ${title}` : bound ? title : "Free play";
    return (
      <Strip {...strip} title={heading} note={note} quiet={!isNew}>
        <Standing />
        <Button size="compact-sm" onClick={() => openAssignment(assignment)}>
          {isNew ? "Open the assignment" : "Back to the assignment"}
        </Button>
      </Strip>
    );
  }
  return (
    <Strip {...strip} title={title} note={rulesOf(assignment)}>
      <Standing />
      <Button
        size="compact-sm"
        variant="default"
        onClick={() => useInstructionsOpen.setState(true)}
      >
        Instructions
      </Button>
      {free_play && (
        <Button size="compact-sm" variant="default" onClick={leave}>
          Free play
        </Button>
      )}
      {instructionsOpen && <Instructions assignment={assignment} />}
    </Strip>
  );
}

function Standing() {
  const me = useMe();
  const { best } = me;
  return (
    <>
      {" "}
      <span role="status" className={best?.passed ? classes.passed : classes.standing}>
        {best?.passed && <IconCheck size={14} stroke={2.6} aria-hidden />}
        {best?.passed === false && "Not passed yet"}
        {best && best.passed !== false && (best.passed ? "Passed" : `Your best: ${markText(best)}`)}
      </span>
      <Text span size="xs" c="dimmed" title={me.not_comparable ? NOT_COMPARABLE : undefined}>
        {countsOf(me).join(" · ")}
      </Text>
    </>
  );
}

function Instructions({ assignment }: { assignment: Wire["Assignment"] }) {
  const { title, instructions, challenge, goals } = assignment;
  const { held, free } = inWords(assignment);
  const close = () => useInstructionsOpen.setState(false);
  function restart() {
    startOver(assignment);
    close();
  }
  return (
    <Dialog title={title} width={560} onClose={close}>
      <Stack gap="sm">
        {instructions && (
          <div className={classes.prose}>
            <Prose text={instructions} />
          </div>
        )}
        <dl className={classes.terms}>
          <dt>You may change</dt>
          <dd>{free.join(", ") || "nothing"}</dd>
          <dt>Locked</dt>
          <dd>{held.join(", ") || "nothing"}</dd>
          {challenge && (
            <>
              <dt>Goals</dt>
              <dd>
                <Judge id={challenge} title={title} goals={goals} />
              </dd>
            </>
          )}
        </dl>
        <Text size="xs" c="dimmed">
          There is nothing to hand in. Each run that you start from now on is an attempt, and is
          marked when it pauses or ends. Your instructor sees your best, and how many attempts you
          made. {!assignment.locked.includes("data") && !challenge && NOT_COMPARABLE}{" "}
          {challenge && (
            <Anchor
              inherit
              underline="always"
              href={linkTo(challengeKey(challenge))}
              onClick={close}
            >
              Get a hint
            </Anchor>
          )}
        </Text>
        <Group justify="space-between">
          <Button variant="default" onClick={restart}>
            Start over
          </Button>
          <Button data-autofocus onClick={close}>
            Get to work
          </Button>
        </Group>
      </Stack>
    </Dialog>
  );
}
