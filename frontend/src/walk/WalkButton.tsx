import { Button } from "@mantine/core";
import { IconRoute } from "@tabler/icons-react";
import { useState } from "react";
import { useSession } from "../session/store";
import { Dialog } from "../ui/Dialog";
import { count } from "../ui/format";
import { hasWeights } from "../views/useView";
import { type Moment, Walk } from "./Walk";
import classes from "./walk.module.css";

/** Opens the step that comes after the viewed moment, and stays on it while the run goes on. */
export function WalkButton({ onOpen }: { onOpen?: () => void }) {
  const ready = useSession(({ run }) => hasWeights(run));
  const [moment, setMoment] = useState<Moment | null>(null);
  function open() {
    const { run, viewedStep } = useSession.getState();
    if (run) setMoment({ id: run.id, step: viewedStep ?? run.kept_step ?? run.step });
    onOpen?.();
  }
  return (
    <>
      <Button
        aria-label="Walk through a step"
        title="See one step in slow motion, with its real numbers"
        variant="subtle"
        color="gray"
        classNames={{ root: classes.opener, label: classes.stacked }}
        disabled={!ready}
        onClick={open}
      >
        <IconRoute size={17} stroke={1.8} aria-hidden />
        Walk through
      </Button>
      {moment && (
        <Dialog
          title={`Inside step ${count(moment.step + 1)}`}
          width={1320}
          onClose={() => setMoment(null)}
        >
          <Walk {...moment} />
        </Dialog>
      )}
    </>
  );
}
