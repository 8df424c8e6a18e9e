/** Five things to do, for someone who has never trained a net. The runs are ordinary ones. */
import { Anchor, Button } from "@mantine/core";
import { IconArrowRight, IconCircleCheck, IconHandFinger } from "@tabler/icons-react";
import { useEffect, useRef, useState } from "react";
import type { Spec } from "../api/types";
import { NetworkPanel } from "../builder/NetworkPanel";
import { CurvePanel } from "../charts/CurvePanel";
import { currentSpec, load, useDraft } from "../draft/store";
import { useEntry } from "../lessons/progress";
import { pause } from "../session/controls";
import { useSession } from "../session/store";
import { differences } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { useShortcuts } from "../shell/shortcuts";
import { AlwaysSimple, setSimpleView } from "../shell/simpleView";
import { Player } from "../transport/Transport";
import { tabStore } from "../ui/kept";
import { Result } from "../views/Result";
import { WalkButton } from "../walk/WalkButton";
import { ByHand } from "./ByHand";
import classes from "./Introduction.module.css";
import { linkToStage, PROGRESS_KEY, type Stage, STAGES } from "./stages";

/** `draft` is the one that the person had, which they get back on leaving. */
const useVisit = tabStore<{ draft: Spec | null; best: number | null }>("introduction", {
  draft: null,
  best: null,
});

const noteLoss = (loss: number) =>
  useVisit.setState(({ best }) => ({ best: Math.min(best ?? loss, loss) }));

/** Gives the stage its net, unless that is there already, as it is after a reload. */
function enter({ net, continues }: Stage): void {
  const [draft, wanted] = [currentSpec(), wholeSpec(net)];
  const isLike = (other: Spec) => !differences(other, { ...draft, layers: [] }).length;
  if (!STAGES.some((one) => isLike(wholeSpec(one.net)))) useVisit.setState({ draft, best: null });
  if (isLike(wanted) && (continues || !draft.layers.length)) return;
  if (useSession.getState().startedHere) pause(); // or the new net would start by itself
  load(wanted);
}

function leave(): void {
  const { draft } = useVisit.getState();
  if (useSession.getState().startedHere) pause();
  if (draft) load(draft);
  location.hash = "#/";
}

function leaveFor(simple: boolean): void {
  setSimpleView(simple);
  leave();
}

/** It stays true through later edits, so that the panels don't change places under a finger. */
function useHasTrainedLayers(): boolean {
  const layered = useDraft(({ spec }) => spec.layers.length > 0);
  const trained = useSession(({ run }) => !!run?.step && run.spec.layers.length > 0);
  const [before, setBefore] = useState(false);
  const now = layered && (trained || before);
  if (now !== before) setBefore(now);
  return now;
}

/** `number` counts from 1, as the address does. */
export function Introduction({ number }: { number: number }) {
  const index = STAGES[number - 1] ? number - 1 : 0;
  const stage = STAGES[index] as Stage;
  const [walked, setWalked] = useState(false);
  const trained = useHasTrainedLayers();
  const [, record] = useEntry(PROGRESS_KEY);
  useEffect(() => record({ done: true }), [record]);
  useEffect(() => enter(stage), [stage]);
  return (
    <AlwaysSimple value>
      <div
        className={classes.introduction}
        data-stage={index + 1}
        data-trained={trained || undefined}
      >
        <Instructions {...{ index, stage, walked }} />
        {index === 0 ? (
          <ByHand onLoss={noteLoss} />
        ) : (
          <ByEngine onWalk={stage === STAGES.at(-1) ? () => setWalked(true) : undefined} />
        )}
      </div>
    </AlwaysSimple>
  );
}

function ByEngine({ onWalk }: { onWalk?: () => void }) {
  useShortcuts();
  return (
    <>
      <Player>{onWalk && <WalkButton onOpen={onWalk} />}</Player>
      <div className={classes.net}>
        <NetworkPanel />
      </div>
      <div className={classes.result}>
        <Result />
      </div>
      <div className={classes.cost}>
        <CurvePanel measure="cost" />
      </div>
    </>
  );
}

function Instructions({ index, stage, walked }: { index: number; stage: Stage; walked: boolean }) {
  const { best } = useVisit();
  const run = useSession(({ run }) =>
    run?.status === "finished" && run.spec.data.id === stage.net.data.id ? run : null,
  );
  const finding = stage.finding({ best, run, walked });
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [index]);
  const variant = finding ? "filled" : "default";
  const Glyph = finding ? IconCircleCheck : IconHandFinger;
  return (
    <section className={classes.instructions} aria-label="Introduction">
      <div className={classes.top}>
        <span>
          Introduction, {index + 1} of {STAGES.length}
        </span>
        <Anchor component="button" inherit onClick={leave}>
          Skip the rest
        </Anchor>
      </div>
      <h2 ref={heading} tabIndex={-1}>
        {stage.title}
      </h2>
      <p>{stage.text}</p>
      <p className={classes.task} data-done={!!finding || undefined} aria-live="polite">
        <Glyph size={18} aria-hidden />
        {finding || stage.task}
      </p>
      <div className={classes.moves}>
        {index > 0 && (
          <Button component="a" href={linkToStage(index - 1)} variant="subtle" color="gray">
            Back
          </Button>
        )}
        {STAGES[index + 1] ? (
          <Button
            component="a"
            href={linkToStage(index + 1)}
            variant={variant}
            rightSection={<IconArrowRight size={16} aria-hidden />}
          >
            Next
          </Button>
        ) : (
          <>
            <Button variant={variant} onClick={() => leaveFor(true)}>
              Go on in the simple view
            </Button>
            <Button variant="default" onClick={() => leaveFor(false)}>
              Show me everything
            </Button>
          </>
        )}
      </div>
    </section>
  );
}
