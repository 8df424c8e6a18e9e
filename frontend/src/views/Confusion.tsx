import { type CSSProperties, useState } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { css, POSITIVE } from "../theme/colours";
import { moveByArrows } from "../ui/arrows";
import { count, percent, shortCount } from "../ui/format";
import classes from "./Confusion.module.css";
import { Frame, tried } from "./Frame";
import { type Cell, CellImages } from "./Gallery";
import { areWords } from "./Outputs";
import { Picture } from "./Picture";
import { useClasses, useOutline } from "./subject";
import { useView } from "./useView";

const MOST_IN_TABLE = 12; // classes: with more, a cell has no room for its number

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

/** The confusion matrix. With images, a cell opens to show those that it counts. */
export function Confusion() {
  const [cell, setCell] = useState<Cell | null>(null);
  const [opened, setOpened] = useState(false);
  if (cell && opened) return <CellImages cell={cell} onBack={() => setOpened(false)} />;
  const open = (picked: Cell) => {
    setCell(picked);
    setOpened(true);
  };
  return <Matrix last={cell} onOpen={open} />;
}

const takeFocus = (button: HTMLButtonElement | null) => button?.focus({ preventScroll: true });

function Matrix({ last, onOpen }: { last: Cell | null; onOpen: (cell: Cell) => void }) {
  const names = useClasses();
  const opens = useOutline()?.kind === "image";
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/confusion", at));
  const caption =
    view &&
    `${percent(view.right / view.examples)} right, on ${tried(view)}.${opens ? ` Pick a ${names.length > MOST_IN_TABLE ? "confusion" : "cell"} to see its images.` : ""}`;
  const counts =
    names.length <= MOST_IN_TABLE && view?.counts?.length === names.length && view.counts;
  const props = { names, last, onOpen: opens ? onOpen : undefined };
  return (
    <Frame {...frame} caption={caption}>
      {view && (counts ? <Table counts={counts} {...props} /> : <HeatMap view={view} {...props} />)}
    </Frame>
  );
}

interface Props {
  names: string[];
  /** The cell that was open last, which gets the focus back. */
  last: Cell | null;
  onOpen?: (cell: Cell) => void;
}

const isSame = (cell: Cell, other: Cell | null) =>
  cell.truth === other?.truth && cell.predicted === other.predicted;

function HeatMap({ view, names, last, onOpen }: Props & { view: Wire["Confusion"] }) {
  return (
    <div className={classes.many}>
      <figure>
        <Picture of={view.heat} label={`Confusion matrix of ${count(names.length)} classes`} />
        <figcaption>
          Rows are true classes, and columns predicted. Blue is right, and orange wrong.
          {!view.counts && " Neighbouring classes share a cell."}
        </figcaption>
      </figure>
      <div className={classes.worst} tabIndex={0} role="group" aria-label="Worst confusions">
        <p>{view.worst.length ? "Most often, true → predicted" : "There are no mistakes."}</p>
        {view.worst.map(({ count: amount, ...cell }) => {
          const key = `${cell.truth} ${cell.predicted}`;
          const words = (
            <>
              <span>
                {names[cell.truth]} → {names[cell.predicted]}
              </span>
              <b>{shortCount(amount)}</b>
            </>
          );
          if (!onOpen) return <div key={key}>{words}</div>;
          return (
            <button
              key={key}
              ref={isSame(cell, last) ? takeFocus : undefined}
              type="button"
              onClick={() => onOpen(cell)}
            >
              {words}
            </button>
          );
        })}
      </div>
    </div>
  );
}

function Table({ counts, names, last, onOpen }: Props & { counts: number[][] }) {
  function entry(row: number[], truth: number, predicted: number) {
    const amount = row[predicted] ?? 0;
    const share = amount / (sum(row) || 1);
    // Mistakes are rare, so their scale is steeper: one in a hundred must still show.
    const [hue, depth] =
      truth === predicted ? ["var(--accent)", share] : [css(POSITIVE), Math.sqrt(3 * share)];
    const background = `color-mix(in srgb, ${hue} ${45 * Math.min(1, depth)}%, var(--well))`;
    const label = `${names[truth]} taken for ${names[predicted]}: ${amount}`;
    const text = amount || !onOpen ? shortCount(amount) : "";
    return (
      <td key={predicted} style={{ background }} title={label}>
        {onOpen ? (
          <button
            ref={isSame({ truth, predicted }, last) ? takeFocus : undefined}
            type="button"
            tabIndex={truth + predicted ? -1 : 0}
            aria-label={label}
            onClick={() => onOpen({ truth, predicted })}
          >
            {text}
          </button>
        ) : (
          text
        )}
      </td>
    );
  }

  const layout = areWords(names) ? (names.length > 4 ? "crowded" : "named") : "numbered";
  return (
    <div
      className={classes.matrix}
      data-layout={layout}
      style={{ "--classes": names.length } as CSSProperties}
    >
      <span className={classes.predicted}>predicted</span>
      <span className={classes.truth}>true</span>
      <table aria-label="Confusion matrix: a row for each true class" onKeyDown={moveByArrows}>
        <thead>
          <tr>
            <td />
            {names.map((name) => (
              <th key={name} scope="col">
                <span>{name}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {counts.map((row, truth) => (
            <tr key={truth}>
              <th scope="row">{names[truth]}</th>
              {row.map((_, predicted) => entry(row, truth, predicted))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
