import { IconAlertTriangleFilled, IconCheck, IconDots } from "@tabler/icons-react";
import { memo } from "react";
import { dataset } from "../../api/catalogue";
import type { Wire } from "../../api/types";
import shared from "../classroom.module.css";
import { accuracyText, countsOf, markText } from "../marks";
import { linkToRun } from "./classroom";
import { sparkline } from "./sparkline";
import classes from "./wall.module.css";

export type Measure = "cost" | "accuracy";

interface Props {
  tile: Wire["WallTile"];
  measure: Measure;
  onManage: (student: string) => void;
}

const STATES: Record<Wire["WallRun"]["status"], string> = {
  queued: "Waiting",
  running: "Training",
  paused: "Paused",
  finished: "Finished",
  stopped: "Stopped",
  diverged: "Diverged",
  failed: "Failed",
};

function Student({ tile, measure, onManage }: Props) {
  const { id, name, online, run, stuck, best } = tile;
  const standing = [...(best ? [`Best ${markText(best)}`] : []), ...countsOf(tile)].join(" · ");
  const findings = run?.findings?.map(({ title }) => title) ?? [];
  const state = run ? `${STATES[run.status]} · ${dataset(run.data)?.title ?? "own data"}` : "";
  return (
    <li className={classes.tile} data-stuck={stuck || undefined} data-status={run?.status}>
      <div className={classes.head}>
        <span
          className={classes.presence}
          role="img"
          aria-label={online ? "Online" : "Away"}
          data-online={online || undefined}
        />
        {run ? (
          <a href={linkToRun(run.id)} title={[name, state, ...findings].join("\n")}>
            {name}
          </a>
        ) : (
          <b title={name}>{name}</b>
        )}
        {best?.passed && (
          <IconCheck
            className={shared.passed}
            size={15}
            stroke={3}
            role="img"
            aria-label="Passed"
          />
        )}
        <button type="button" aria-label={`Manage ${name}`} onClick={() => onManage(id)}>
          <IconDots size={15} aria-hidden />
        </button>
      </div>
      {run ? (
        <>
          <svg
            className={classes.curve}
            viewBox="0 0 100 100"
            preserveAspectRatio="none"
            aria-hidden
          >
            <path
              d={sparkline(
                run.curve.step,
                run.curve[measure],
                measure === "cost" || run.metric.lower_is_better ? undefined : 1,
              )}
            />
          </svg>
          <div className={classes.foot}>
            {stuck && <IconAlertTriangleFilled size={12} role="img" aria-label="Stuck" />}
            <span>{stuck ? (findings[0] ?? STATES[run.status]) : state}</span>
            {!stuck && (
              <b>
                {run.comparable
                  ? accuracyText(run.validation?.accuracy, run.metric)
                  : "Not comparable"}
              </b>
            )}
          </div>
        </>
      ) : (
        <div className={classes.idle}>{standing ? "Their runs are deleted" : "Not started"}</div>
      )}
      {standing && (
        <div className={classes.standing} title={standing}>
          {standing}
        </div>
      )}
    </li>
  );
}

/** One student on the wall. It is redrawn only if there is news of them. */
export const Tile = memo(
  Student,
  (a, b) => a.measure === b.measure && JSON.stringify(a.tile) === JSON.stringify(b.tile),
);
