import { Anchor } from "@mantine/core";
import { useLockAt } from "../draft/locks";
import { trainLonger } from "../session/controls";
import { useSession } from "../session/store";
import { useAction } from "../ui/action";

/** A sweep's run can't go on, since its arms would no longer be comparable. */
export function TrainLonger() {
  const locked = useLockAt(["training", "epochs"]);
  const swept = useSession(({ run }) => !!run?.sweep);
  const { act } = useAction(() => {
    document.getElementById("play")?.focus(); // this button is about to go
    return trainLonger();
  });
  if (locked || swept) return null;
  return (
    <Anchor component="button" inherit fw={550} onClick={act}>
      Train longer
    </Anchor>
  );
}
