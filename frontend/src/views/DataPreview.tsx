import { useCatalogue } from "../api/catalogue";
import type { Wire } from "../api/types";
import { useChecked } from "../draft/check";
import { useSession } from "../session/store";
import { brief } from "../ui/format";
import { Frame } from "./Frame";
import { spelled } from "./passage";
import { Picture } from "./Picture";
import { indices } from "./pixels";
import lists from "./sequences.module.css";
import { useClasses, useOutline, useShownSpec } from "./subject";
import { usePreview } from "./useView";
import classes from "./views.module.css";

/** In place of a result, while there is no net to ask: some training examples, and why. */
export function DataPreview() {
  const { id } = useShownSpec().data;
  const { images: sheet, sequences } = usePreview() ?? {};
  const names = useClasses();
  const entry = useCatalogue(({ datasets }) => datasets.find((one) => one.id === id));
  const faulty = useChecked(({ problem }) => !!problem);
  const starting = useSession(({ run }) => run?.status === "queued");
  let advice = entry?.available
    ? "Press Play to train."
    : `Press Play to download ${entry?.title}.`;
  if (starting) advice = "Predictions appear as soon as the run has started.";
  if (faulty) advice = "Mend the setting at fault to see predictions.";
  if (!entry) advice = "This data has been deleted, or isn’t shared with you. Choose other data.";
  if (sequences) {
    return (
      <Frame caption={`Training examples. ${advice}`}>
        <Sequences sequences={sequences} />
      </Frame>
    );
  }
  return (
    <Frame caption={sheet && `Training images with their labels. ${advice}`}>
      {sheet ? (
        <div className={classes.gallery} tabIndex={0} role="group" aria-label="Training images">
          {sheet.labels.map((label, i) => (
            <div key={i}>
              <Picture of={sheet.pictures} index={i} />
              <span>{names[label]}</span>
            </div>
          ))}
        </div>
      ) : (
        <p className={classes.empty}>{advice}</p>
      )}
    </Frame>
  );
}

function Sequences({ sequences }: { sequences: Wire["Labelled"][] }) {
  const [outline, names] = [useOutline(), useClasses()];
  return (
    <div className={lists.examples} tabIndex={0} role="group" aria-label="Training examples">
      {sequences.map(({ tokens, values, target }, i) => (
        <div key={i}>
          <span>{tokens ? spelled(tokens, outline) : values?.[0]?.map(brief).join(", ")}</span>
          {target !== null && <b>{names[target] ?? brief(target)}</b>}
        </div>
      ))}
    </div>
  );
}

const VARIANTS = 6;

/** Under the augmentation settings: what they do to three images. */
export function AugmentationPreview() {
  const pictures = usePreview()?.images?.augmented;
  if (!pictures) return null;
  const label = `Training images, each followed by ${VARIANTS} ways that the net may see it`;
  return (
    <div className={classes.augmented} role="img" aria-label={label}>
      <span>Original</span>
      <span>As training sees it</span>
      {indices(pictures.count).map((i) => (
        <Picture key={i} of={pictures} index={i} />
      ))}
    </div>
  );
}
