import { Button, Popover } from "@mantine/core";
import { IconPlayerPlayFilled, IconStethoscope } from "@tabler/icons-react";
import { useState } from "react";
import { answer, api, ofRun } from "../api/client";
import type { Run, Wire } from "../api/types";
import { useInspected } from "../charts/store";
import { usePolled } from "../charts/usePolled";
import { useWording } from "../settings/wording";
import { breach, useLocks } from "../draft/locks";
import { load } from "../draft/store";
import { play } from "../session/controls";
import { isUntouched } from "../session/store";
import { dotted } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import classes from "./Coach.module.css";
import { withinLocks } from "./withinLocks";

type Finding = Wire["Finding"];

const REFRESH_MS = 3000;
const SEEN_IN_LAYERS: Finding["code"][] = [
  "symmetry",
  "exploding_gradient",
  "saturated",
  "vanishing_gradient",
  "dead_units",
  "learning_rate_too_high",
  "learning_rate_too_low",
];

async function fetchFindings(run: Run): Promise<Finding[]> {
  if (isUntouched(run)) return [];
  return (await answer(api.GET("/api/runs/{id}/findings", ofRun(run.id)))).findings;
}

function repair({ fix }: Finding): void {
  load(wholeSpec({ ...fix, name: "" }));
  play();
  document.getElementById("play")?.focus(); // the coach goes, which would leave the keyboard nowhere
}

/** Nothing at all, until something is wrong with the run on show. */
export function Coach() {
  const findings = usePolled(fetchFindings, REFRESH_MS) ?? [];
  return (
    <div aria-live="polite">
      {findings[0] && <Advice title={findings[0].title} findings={findings} />}
    </div>
  );
}

function Advice({ title, findings }: { title: string; findings: Finding[] }) {
  const [opened, setOpened] = useState(false);
  const locks = useLocks();
  return (
    <Popover
      opened={opened}
      onDismiss={() => setOpened(false)}
      width={420}
      middlewares={{ shift: { padding: 8 } }}
      trapFocus
      returnFocus
    >
      <Popover.Target>
        <button
          type="button"
          className={classes.call}
          aria-label={`Coach: ${title}`}
          onClick={() => setOpened(!opened)}
        >
          <IconStethoscope size={17} aria-hidden />
          <span>{title}</span>
        </button>
      </Popover.Target>
      <Popover.Dropdown mah="calc(100dvh - 130px)">
        <div data-autofocus tabIndex={-1}>
          {findings.map((finding, i) => (
            <Explained
              key={finding.code}
              finding={withinLocks(finding, locks)}
              root={!i}
              close={() => setOpened(false)}
            />
          ))}
        </div>
      </Popover.Dropdown>
    </Popover>
  );
}

function Explained({
  finding,
  root,
  close,
}: {
  finding: Finding;
  root: boolean;
  close: () => void;
}) {
  const locks = useLocks();
  const offered = finding.changes.length > 0 && !locks?.isChallenge;
  const broken = offered && breach(locks, wholeSpec(finding.fix));
  const wording = useWording(locks?.spec);
  const lock = locks && broken && `“${wording[dotted(broken)]?.name ?? "…"}”. ${locks.reason}`;
  function showLayers() {
    close();
    useInspected.setState({ layer: "1" });
  }
  return (
    <details className={classes.finding} open={root}>
      <summary>
        {!root && <span>Also: </span>}
        {finding.title}
      </summary>
      <p>{finding.message}</p>
      <dl>
        {finding.evidence.map(({ label, value }) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {locks?.isChallenge && root && <p>In a challenge, the repair is yours to find.</p>}
      {offered && (
        <p>
          <b>The repair.</b> {finding.changes.join(". ")}.{" "}
          {lock
            ? `It can’t be run from here, since it changes ${lock}`
            : "This run stays on the charts, to compare."}
        </p>
      )}
      <div className={classes.actions}>
        {offered && !lock && (
          <Button
            size="xs"
            leftSection={<IconPlayerPlayFilled size={13} aria-hidden />}
            onClick={() => repair(finding)}
          >
            Run the repair
          </Button>
        )}
        {SEEN_IN_LAYERS.includes(finding.code) && (
          <Button size="xs" variant="default" onClick={showLayers}>
            See it in the layers
          </Button>
        )}
      </div>
    </details>
  );
}
