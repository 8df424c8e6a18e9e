import {
  IconPlayerPauseFilled,
  IconPlayerPlayFilled,
  IconPlayerSkipForwardFilled,
  IconRotate,
  IconWand,
} from "@tabler/icons-react";
import type { ReactNode } from "react";
import { Coach } from "../coach/Coach";
import { useChecked } from "../draft/check";
import { useLockAt, useLocks } from "../draft/locks";
import { reset, step, toggle } from "../session/controls";
import { usePending } from "../session/queue";
import { hasEnded, isUntouched, useSession } from "../session/store";
import { Setting } from "../settings/Setting";
import { useSimpleView } from "../shell/simpleView";
import { findRate } from "../sweeps/starting";
import { useAction } from "../ui/action";
import { IconButton } from "../ui/IconButton";
import { WalkButton } from "../walk/WalkButton";
import { HiddenSettings } from "./HiddenSettings";
import { MoreSettings } from "./MoreSettings";
import { Pace } from "./Pace";
import { Progress } from "./Progress";
import classes from "./Transport.module.css";

const RATE = ["optimizer", "learning_rate"];

export function Transport() {
  const simple = useSimpleView();
  return (
    <>
      <Player coach={<Coach />}>{!simple && <WalkButton />}</Player>
      <section
        className={classes.settings}
        data-simple={simple || undefined}
        aria-label="Training settings"
      >
        {simple ? (
          <>
            <Setting stacked path={RATE} />
            <HiddenSettings />
          </>
        ) : (
          <>
            <Pace />
            <Setting stacked path={["optimizer"]} />
            <Setting stacked path={RATE} note={<FindRate />} />
            <Setting stacked path={["training", "batch_size"]} />
            <MoreSettings />
          </>
        )}
      </section>
    </>
  );
}

/** The children are more buttons. */
export function Player({ coach, children }: { coach?: ReactNode; children: ReactNode }) {
  const busy = usePending((count) => count > 0);
  return (
    <section className={classes.player} aria-label="Player" aria-busy={busy}>
      <div className={classes.buttons}>
        <Buttons />
        {children}
      </div>
      <Progress />
      <div className={classes.coach}>{coach}</div>
    </section>
  );
}

function Buttons() {
  const playing = useSession((session) => session.playing);
  const begun = useSession(({ run }) => !!run && !isUntouched(run));
  const watching = useSession(({ setAside }) => !!setAside);
  const ended = useSession(({ run }) => !!run && hasEnded(run));
  const faulty = useChecked(({ problem }) => !!problem);
  const simple = useSimpleView();
  return (
    <>
      <IconButton
        label="Reset"
        icon={IconRotate}
        iconSize={19}
        size={34}
        radius="xl"
        disabled={!begun || watching}
        onClick={reset}
      />
      <IconButton
        label={playing ? "Pause" : "Play"}
        id="play"
        shortcut="Space"
        icon={playing ? IconPlayerPauseFilled : IconPlayerPlayFilled}
        iconSize={22}
        size={46}
        radius="xl"
        variant="filled"
        color="iris"
        className={classes.play}
        disabled={(faulty && !playing) || watching}
        onClick={toggle}
      />
      {!simple && (
        <IconButton
          label="Step"
          icon={IconPlayerSkipForwardFilled}
          size={34}
          radius="xl"
          disabled={faulty || ended || watching}
          onClick={step}
        />
      )}
    </>
  );
}

function FindRate() {
  const locked = !!useLockAt(RATE);
  const inChallenge = useLocks((locks) => !!locks?.isChallenge); // it would give the repair away
  const faulty = useChecked(({ problem }) => !!problem);
  const { act } = useAction(findRate);
  return (
    <IconButton
      label="Find a learning rate"
      icon={IconWand}
      iconSize={14}
      size={18}
      ml="auto"
      disabled={faulty || locked || inChallenge}
      onClick={act}
    />
  );
}
