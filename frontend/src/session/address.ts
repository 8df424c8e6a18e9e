/** The playground's address names the run on show: `#/runs/ID`, or just `#/` for a draft. */
import { isLink, openLink } from "../draft/sharing";
import { openRun } from "./controls";
import { usePending } from "./queue";
import { isProvisional, useSession } from "./store";

export const linkToRun = (id: string) => `#/runs/${id}`;

const addressedRun = () => /^#\/runs\/([^/?]+)/.exec(location.hash)?.[1];

/** Opens the run or the spec that the address names, and says whether it names one. */
export function readAddress(): boolean {
  const [id, shared] = [addressedRun(), isLink(location.hash)];
  if (id) void openRun(id);
  else if (shared) openLink();
  else writeAddress();
  return !!id || shared;
}

/** It replaces the address, so that Back leaves the playground rather than undoing each Play. */
export function writeAddress(): void {
  if (usePending.getState() || !(addressedRun() || /^(#\/?)?$/.test(location.hash))) return;
  const { run, setAside } = useSession.getState();
  const hash = run && !isProvisional(run) && !setAside ? linkToRun(run.id) : "#/";
  if (hash !== location.hash) history.replaceState(null, "", hash);
}
