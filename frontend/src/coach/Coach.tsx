import { Button, Popover } from "@mantine/core";
import { IconPlayerPlayFilled, IconStethoscope } from "@tabler/icons-react";
import { useState } from "react";
import { answer, api } from "../api/client";
import type { Run, Wire } from "../api/types";
import { useInspected } from "../charts/store";
import { breach, useLocks } from "../draft/locks";
import { load } from "../draft/store";
import { play } from "../session/controls";
import { isUntouched } from "../session/store";
import { useRunQuery } from "../session/useRunQuery";
import { dotted } from "../settings/paths";
import { wholeSpec } from "../settings/schema";
import { useWording } from "../settings/wording";
import classes from "./Coach.module.css";

type Finding = Wire["Finding"];
type Findings = Wire["Findings"];

const REFRESH_MS = 3000;

async function fetchFindings(run: Run, signal: AbortSignal): Promise<Findings> {
  if (isUntouched(run)) return { findings: [], withheld: false };
  const query = { challenge: !!useLocks.getState()?.isChallenge };
  const params = { path: { id: run.id }, query };
  return answer(api.GET("/api/runs/{id}/findings", { params, signal })); // aborting ends its trials
}

function repair({ fix }: Finding): void {
  load(wholeSpec({ ...fix, name: "" }));
  play();
  document.getElementById("play")?.focus(); // the coach goes, which would leave the keyboard nowhere
}

/** Of the run on show. */
export function useFindings() {
  const inChallenge = useLocks((locks) => !!locks?.isChallenge);
  return useRunQuery(inChallenge ? "symptoms" : "findings", fetchFindings, REFRESH_MS);
}

/** Nothing at all, until something is wrong with the run on show. */
export function Coach() {
  const inChallenge = useLocks((locks) => !!locks?.isChallenge);
  const { data } = useFindings();
  const [first] = data?.findings ?? [];
  const stale = inChallenge && !data?.withheld; // from before the challenge began
  return (
    <div aria-live="polite">{data && first && !stale && <Advice first={first} {...data} />}</div>
  );
}

function Advice({ first, findings, withheld }: Findings & { first: Finding }) {
  const [opened, setOpened] = useState(false);
  const { title } = first;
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
          {findings.map((finding) => (
            <Explained
              key={finding.title}
              finding={finding}
              root={finding === first}
              close={() => setOpened(false)}
            />
          ))}
          <div className={classes.repair}>
            {withheld ? (
              <p>While a challenge on this data is open, the repair is yours to find.</p>
            ) : (
              <Repair {...first} />
            )}
          </div>
        </div>
      </Popover.Dropdown>
    </Popover>
  );
}

function Explained({
  finding: { title, message, evidence, layer },
  root,
  close,
}: {
  finding: Finding;
  root: boolean;
  close: () => void;
}) {
  function showLayer() {
    close();
    useInspected.setState({ layer });
  }
  return (
    <details className={classes.finding} open={root}>
      <summary>
        {!root && <span>Also: </span>}
        {title}
      </summary>
      <p>{message}</p>
      <dl>
        {evidence.map(({ label, value }) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {layer && (
        <Button size="xs" variant="default" onClick={showLayer}>
          See it in the layers
        </Button>
      )}
    </details>
  );
}

function Repair(finding: Finding) {
  const locks = useLocks();
  const wording = useWording(locks?.spec);
  const { changes, fix, tried } = finding;
  if (!changes.length) return <p>The coach knows no repair that helps here.</p>;
  const broken = breach(locks, wholeSpec(fix));
  const scores = tried.map(({ label, before, after }) => `${label} ${before}\u00a0→\u00a0${after}`);
  return (
    <>
      <p>
        <b>The repair.</b> {changes.join(". ")}.
      </p>
      {tried.length ? (
        <p>
          <b>Tried:</b> {scores.join(", ")}. These are final scores, on the same seed.
        </p>
      ) : (
        finding.code !== "sees_the_answer" && (
          <p>
            <b>Untried.</b> This run is too costly to try it on first, so the repair may not help.
          </p>
        )
      )}
      {locks && broken ? (
        <p>
          It can’t be run from here, since it changes “{wording[dotted(broken)]?.name ?? "…"}”.{" "}
          {locks.reason}
        </p>
      ) : (
        <Button
          size="xs"
          leftSection={<IconPlayerPlayFilled size={13} aria-hidden />}
          onClick={() => repair(finding)}
        >
          Run the repair
        </Button>
      )}
    </>
  );
}
