import { NativeSelect } from "@mantine/core";
import {
  IconPlayerPauseFilled,
  IconPlayerPlayFilled,
  IconPlayerSkipForwardFilled,
  IconRotate,
  IconWand,
} from "@tabler/icons-react";
import { Coach } from "../coach/Coach";
import { useChecked } from "../draft/check";
import { useLockAt, useLocks } from "../draft/locks";
import { reset, step, toggle } from "../session/controls";
import { usePending } from "../session/queue";
import { hasEnded, isUntouched, useSession } from "../session/store";
import type { ControlProps } from "../settings/Control";
import { roundValues } from "../settings/roundValues";
import { Setting } from "../settings/Setting";
import { findRate } from "../sweeps/starting";
import { useAction } from "../ui/action";
import { count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { WalkButton } from "../walk/WalkButton";
import { MoreSettings, Penalty } from "./MoreSettings";
import { Progress } from "./Progress";
import classes from "./Transport.module.css";

export function Transport() {
  const busy = usePending((count) => count > 0);
  return (
    <>
      <section className={classes.player} aria-label="Player" aria-busy={busy}>
        <Buttons />
        <Progress />
        <div className={classes.coach}>
          <Coach />
        </div>
      </section>
      <section className={classes.settings} aria-label="Training settings">
        <Setting
          stacked
          path={["training", "steps_per_second"]}
          control={Pace}
          note={<span className={classes.note}>steps/s</span>}
        />
        <Setting stacked path={["optimizer"]} />
        <Setting stacked path={["optimizer", "learning_rate"]} note={<FindRate />} />
        <Setting stacked path={["training", "batch_size"]} />
        <Penalty stacked name="l2" />
        <MoreSettings />
      </section>
    </>
  );
}

function Buttons() {
  const playing = useSession((session) => session.playing);
  const begun = useSession(({ run }) => !!run && !isUntouched(run));
  const watching = useSession(({ setAside }) => !!setAside);
  const ended = useSession(({ run }) => !!run && hasEnded(run));
  const faulty = useChecked(({ problem }) => !!problem);
  return (
    <div className={classes.buttons}>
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
      <IconButton
        label="Step"
        icon={IconPlayerSkipForwardFilled}
        size={34}
        radius="xl"
        disabled={faulty || ended || watching}
        onClick={step}
      />
      <WalkButton />
    </div>
  );
}

function FindRate() {
  const locked = !!useLockAt(["optimizer", "learning_rate"]);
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

function Pace({ id, schema, value, onChange }: ControlProps) {
  const pace = value as number | null;
  const paces = [...new Set([...roundValues(schema), ...(pace ? [pace] : [])])].sort(
    (a, b) => a - b,
  );
  const data = paces.map((one) => ({
    value: String(one),
    label: one < 10 ? String(one) : count(one),
  }));
  return (
    <NativeSelect
      id={id}
      size="xs"
      data={[...data, { value: "", label: "Flat out" }]}
      value={pace ?? ""}
      onChange={({ target }) => onChange(Number(target.value) || null)}
    />
  );
}
