import { Button, VisuallyHidden } from "@mantine/core";
import { IconArrowLeft } from "@tabler/icons-react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { moveByArrows } from "../ui/arrows";
import { count, percent, plural } from "../ui/format";
import { Frame, tried } from "./Frame";
import { Picture } from "./Picture";
import { usePicked } from "./store";
import { useClasses } from "./subject";
import { useView } from "./useView";
import classes from "./views.module.css";

export function Samples() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/samples", at));
  const right = view?.verdicts.filter(({ truth, predicted }) => truth === predicted).length;
  const caption =
    view &&
    `${right} of these ${view.examples} ${view.split} images are right. Pick one to look inside.`;
  return (
    <Frame {...frame} caption={caption}>
      {view && <Gallery view={view} />}
    </Frame>
  );
}

export function Mistakes() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/mistakes", at));
  const caption = view && `${plural(view.matches, "mistake")} in ${tried(view)}, the surest first.`;
  return (
    <Frame {...frame} caption={caption}>
      {view && <Gallery view={view} withTruth />}
    </Frame>
  );
}

export interface Cell {
  truth: number;
  predicted: number;
}

/** The images in one cell of the confusion matrix. */
export function CellImages({ cell, onBack }: { cell: Cell; onBack: () => void }) {
  const names = useClasses();
  const [frame, view] = useView(({ params }) =>
    api.GET("/api/runs/{id}/views/confusion/{truth}/{predicted}", {
      params: { ...params, path: { ...params.path, ...cell } },
    }),
  );
  const caption = (
    <>
      <Button
        variant="light"
        size="compact-xs"
        leftSection={<IconArrowLeft size={13} aria-hidden />}
        autoFocus
        onClick={onBack}
      >
        Back to the matrix
      </Button>
      {view && `${names[cell.truth]} taken for ${names[cell.predicted]}: ${count(view.matches)}`}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      {view && <Gallery view={view} />}
    </Frame>
  );
}

function Gallery({ view, withTruth }: { view: Wire["Gallery"]; withTruth?: boolean }) {
  const names = useClasses();
  if (!view.verdicts.length) return <p className={classes.empty}>There are none.</p>;
  return (
    <div className={classes.gallery} onKeyDown={moveByArrows}>
      {view.verdicts.map(({ example, truth, predicted, confidence }, i) => {
        const wrong = truth !== predicted;
        const says = `${names[predicted]} (${percent(confidence)})`;
        const label = wrong ? `${names[truth]}, taken for ${says}` : `Rightly ${says}`;
        return (
          <button
            key={i}
            type="button"
            tabIndex={i ? -1 : 0}
            title={label}
            data-wrong={wrong || undefined}
            onClick={() => usePicked.setState({ example, opened: "" })}
          >
            <Picture of={view.pictures} index={i} />
            <VisuallyHidden>{label}</VisuallyHidden>
            <span aria-hidden>{names[predicted]}</span>
            {withTruth && <small aria-hidden>is {names[truth]}</small>}
          </button>
        );
      })}
    </div>
  );
}
