import { IconRoute } from "@tabler/icons-react";
import { useState } from "react";
import { useSession } from "../session/store";
import { Dialog } from "../ui/Dialog";
import { count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { hasWeights } from "../views/useView";
import { type Moment, Walk } from "./Walk";

/** Opens the step that comes after the viewed moment, and stays on it while the run goes on. */
export function WalkButton() {
  const ready = useSession(({ run }) => hasWeights(run));
  const [moment, setMoment] = useState<Moment | null>(null);
  function open() {
    const { run, viewedStep } = useSession.getState();
    if (run) setMoment({ id: run.id, step: viewedStep ?? run.kept_step ?? run.step });
  }
  return (
    <>
      <IconButton
        label="Walk through a step"
        icon={IconRoute}
        size={34}
        radius="xl"
        disabled={!ready}
        onClick={open}
      />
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
