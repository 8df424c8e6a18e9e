/** Looking at someone else's run, with the user's own work set aside until they are done. */
import { dataset, useCatalogue } from "../api/catalogue";
import { answer, api, ofRun } from "../api/client";
import type { Run } from "../api/types";
import { useLocks } from "../draft/locks";
import { useDraft } from "../draft/store";
import { differences } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { dropProvisional, restore, show } from "./controls";
import { workbench } from "./memory";
import { inTurn } from "./queue";
import { absorb, isActive, useSession } from "./store";

/** Call it again with news of the same run, whose owner may change its settings as it trains. */
export const watch = (run: Run, reason: string) =>
  inTurn("That run can't be opened", async () => {
    const spec = wholeSpec(run.spec);
    if (!dataset(spec.data.id)) await borrowDataset(spec.data.id);
    const setAside = workbench();
    const { run: onShow, basis } = useSession.getState();
    if (onShow?.id === run.id) {
      absorb(run);
      if (!differences(basis, spec).length) return;
      useSession.setState({ basis: spec });
    } else {
      await dropProvisional();
      useSession.setState({ setAside, previous: null, playing: isActive(run) });
      show(run, spec);
    }
    useLocks.setState({ spec, paths: [[]], except: [], reason }, true);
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
    show(null, null);
    useSession.setState({ setAside: null, playing: false });
    useLocks.setState(null, true);
    useCatalogue.setState(({ datasets, borrowed }) => ({
      borrowed: null,
      datasets: datasets.filter((one) => one !== borrowed),
    }));
    useDraft.setState(setAside.draft);
    await restore(setAside);
  });
