/** Looking at someone else's run, with the user's own work set aside until they are done. */
import { dataset, useCatalogue } from "../api/catalogue";
import { answer, api, ofRun } from "../api/client";
import type { Run } from "../api/types";
import { useLocks } from "../draft/locks";
import { useDraft } from "../draft/store";
import { dropProvisional, preview, restore, show } from "./controls";
import { savedWork } from "./persistence";
import { inTurn } from "./queue";
import { isActive, useSession } from "./store";

export const watch = (run: Run, reason: string) =>
  inTurn("That run can't be opened", async () => {
    const { spec } = run;
    const { run: onShow, setAside } = useSession.getState();
    if (setAside && onShow?.id === run.id) return; // the stream keeps it current
    if (!dataset(spec.data.id)) await borrowDataset(spec.data.id);
    const own = savedWork();
    await dropProvisional();
    useSession.setState({ setAside: own, previous: null, playing: isActive(run) });
    show(run);
    useLocks.setState({ spec, paths: [[]], reason }, true);
    useDraft.setState({ spec, past: [], future: [] });
  });

async function borrowDataset(id: string): Promise<void> {
  const borrowed = await answer(api.GET("/api/datasets/{id}", ofRun(id)));
  useCatalogue.setState(({ datasets }) => ({ borrowed, datasets: [...datasets, borrowed] }));
}

export const stopWatching = () =>
  inTurn("Your own work can't be brought back", async () => {
    const { setAside } = useSession.getState();
    if (!setAside) return;
    show(null);
    useSession.setState({ setAside: null, playing: false });
    useLocks.setState(null, true);
    useCatalogue.setState(({ datasets, borrowed }) => ({
      borrowed: null,
      datasets: datasets.filter((one) => one !== borrowed),
    }));
    useDraft.setState(setAside.draft);
    await restore(setAside);
    void preview();
  });
