/** Following the files that the server was given with `--plugins`, as the user saves them. */
import { loadActivations, loadSchema, useCatalogue } from "../api/catalogue";
import { answer, api, aSecond } from "../api/client";
import type { Run, Wire } from "../api/types";
import { currentSpec, useDraft } from "../draft/store";
import { refitted } from "../settings/schema";
import { newDraft, refollow } from "./controls";
import { commandsDone } from "./queue";
import { useSession } from "./store";

export const hasCodeOf = (run: Run, plugins: Wire["Plugins"] | null) =>
  Object.entries(run.plugins ?? {}).every(([part, code]) => plugins?.parts[part] === code);

/** Saving the code of the run on show is like any other edit of its net: it makes a new draft. */
export async function updatePlugins(): Promise<void> {
  const { plugins } = await answer(api.GET("/api/status"));
  const before = useCatalogue.getState().plugins;
  if (plugins?.revision === before?.revision) {
    if (plugins?.error !== before?.error) useCatalogue.setState({ plugins });
    return;
  }
  await Promise.all([loadSchema(), loadActivations()]);
  useCatalogue.setState({ plugins });
  await commandsDone(); // a run may be opening
  const { run, setAside } = useSession.getState();
  const outdated = !run || (!setAside && hasCodeOf(run, before) && !hasCodeOf(run, plugins));
  useDraft.setState({ spec: outdated ? refitted(currentSpec()) : { ...currentSpec() } });
  if (outdated) await newDraft();
  else if (hasCodeOf(run, before) !== hasCodeOf(run, plugins)) refollow(); // for its message
}

export async function followPlugins(): Promise<void> {
  for (;;) {
    await aSecond();
    if (useCatalogue.getState().plugins && !document.hidden) await updatePlugins();
  }
}
