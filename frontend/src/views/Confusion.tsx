import { type CSSProperties, useState } from "react";
import { api } from "../api/client";
import { css, POSITIVE } from "../theme/colours";
import { moveByArrows } from "../ui/arrows";
import { percent, shortCount } from "../ui/format";
import classes from "./Confusion.module.css";
import { Frame, tried } from "./Frame";
import { type Cell, CellImages } from "./Gallery";
import { areWords } from "./Outputs";
import { useClasses, useOutline } from "./subject";
import { useView } from "./useView";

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
  const [ref, seen] = useView((at) => api.GET("/api/runs/{id}/views/confusion", at));
  const view = seen?.counts.length === names.length ? seen : null;
  const right = sum(view?.counts.map((row, i) => row[i] ?? 0) ?? []);
  const caption =
    view &&
    `${percent(right / view.examples)} right, on ${tried(view)}.${opens ? " Pick a cell to see its images." : ""}`;

  function entry(row: number[], truth: number, predicted: number) {
    const amount = row[predicted] ?? 0;
    const share = amount / (sum(row) || 1);
    // Mistakes are rare, so their scale is steeper: one in a hundred must still show.
    const [hue, depth] =
      truth === predicted ? ["var(--accent)", share] : [css(POSITIVE), Math.sqrt(3 * share)];
    const background = `color-mix(in srgb, ${hue} ${45 * Math.min(1, depth)}%, var(--well))`;
    const label = `${names[truth]} taken for ${names[predicted]}: ${amount}`;
    const isLast = truth === last?.truth && predicted === last.predicted;
    const text = amount || !opens ? shortCount(amount) : "";
    return (
      <td key={predicted} style={{ background }} title={label}>
        {opens ? (
          <button
            ref={isLast ? takeFocus : undefined}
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
    <Frame ref={ref} caption={caption}>
      {view && (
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
              {view.counts.map((row, truth) => (
                <tr key={truth}>
                  <th scope="row">{names[truth]}</th>
                  {row.map((_, predicted) => entry(row, truth, predicted))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Frame>
  );
}
