import { Loader } from "@mantine/core";
import { IconAlertTriangle, IconInfoCircle } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { useShallow } from "zustand/shallow";
import { useCatalogue } from "../api/catalogue";
import { useConnection } from "../api/client";
import { layerHolding } from "../builder/tree";
import { useChecked } from "../draft/check";
import { Fault, Message, Remedy } from "../draft/Fault";
import { undo, useSpec } from "../draft/store";
import { play, unapplied } from "../session/controls";
import { hasCodeOf } from "../session/plugins";
import { hasEnded, useSession } from "../session/store";
import { isCosmetic } from "../settings/schema";
import classes from "./Transport.module.css";

function Banner({ icon, children }: { icon?: ReactNode; children: ReactNode }) {
  return (
    <div className={classes.notice} data-fault={!icon || undefined} role="alert">
      {icon ?? <IconAlertTriangle size={18} aria-hidden />}
      {children}
    </div>
  );
}

/** The one thing that the user most needs to know, if any, and what to do about it. */
export function Notice() {
  const offline = useConnection() === "offline";
  const problem = useChecked((checked) => checked.problem);
  const draft = useSpec();
  const plugins = useCatalogue((catalogue) => catalogue.plugins);
  // Such a run's own message says more than the draft's problem with the same plug-in.
  const lacksCode = useSession(({ run }) => !!run && !hasCodeOf(run, plugins));
  const waiting = useSession(
    ({ run }) => !!run && hasEnded(run) && !unapplied(run, draft).every(isCosmetic),
  );
  const [status, message] = useSession(useShallow(({ run }) => [run?.status, run?.message]));
  if (offline) {
    return (
      <Banner icon={<Loader size={16} aria-hidden />}>
        <span>
          <b>Reconnecting.</b> The server doesn’t answer. If it was stopped, start nablab again:
          your runs are saved.
        </span>
      </Banner>
    );
  }
  if (plugins?.error) {
    return (
      <Banner>
        <span>
          <b>The plug-ins stay as they were.</b> <Message text={plugins.error} />
        </span>
      </Banner>
    );
  }
  if (problem && !lacksCode && !layerHolding(problem.path).length) {
    return (
      <Banner>
        <Fault problem={problem} otherwise={<Remedy onClick={undo}>Undo</Remedy>} />
      </Banner>
    );
  }
  if (waiting) {
    return (
      <Banner icon={<IconInfoCircle size={18} aria-hidden />}>
        <span>This run ended before your change. It will apply when you next train.</span>
      </Banner>
    );
  }
  if (!message || status === "queued") return null;
  const broken = status === "diverged" || status === "failed";
  return (
    <Banner icon={broken ? undefined : <IconInfoCircle size={18} aria-hidden />}>
      <span>
        <Message text={message} />
      </span>
      {status === "failed" && <Remedy onClick={play}>Try again</Remedy>}
    </Banner>
  );
}
