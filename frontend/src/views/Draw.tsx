import { Button } from "@mantine/core";
import { chance } from "../ui/format";
import classes from "./Draw.module.css";
import { Frame } from "./Frame";
import { Outputs } from "./Outputs";
import { Pad } from "./Pad";
import { Picture } from "./Picture";
import { useDrawing, useOwnPhoto, usePicked } from "./store";
import { useInside } from "./useView";

/** Draw a digit, and the net reads it as it learns. The cards show the drawing's feature maps. */
export function Draw() {
  const [{ ref }, seen] = useInside(false);
  const [strokes, change] = useDrawing();
  useOwnPhoto(strokes);
  const drawn = strokes.length > 0;
  const inside = drawn && seen?.truth === null ? seen : null;
  const verdict = inside
    ? `It reads ${inside.predicted} (${chance(inside.outputs[inside.predicted ?? 0])}). Ink on orange pixels would make it surer, on blue ones less so.`
    : "Any size and place will do: it is scaled and centred as the training digits were.";
  return (
    <Frame ref={drawn ? ref : undefined} caption={verdict}>
      <div className={classes.draw}>
        <Pad invitation="Draw a digit" />
        <Outputs inside={inside} />
        <div className={classes.evidence}>
          <figure>
            <div>{inside && <Picture of={inside.image} />}</div>
            <figcaption>What it sees</figcaption>
          </figure>
          <figure>
            <div>{inside?.saliency && <Picture of={inside.saliency} />}</div>
            <figcaption>What mattered</figcaption>
          </figure>
        </div>
        <div className={classes.buttons}>
          <Button
            variant="light"
            size="xs"
            px={4}
            disabled={!drawn}
            onClick={() => change(() => [])}
          >
            Clear
          </Button>
          <Button
            variant="default"
            size="xs"
            px={4}
            disabled={!drawn}
            onClick={() => usePicked.setState({ opened: "" })}
          >
            Feature maps
          </Button>
        </div>
      </div>
    </Frame>
  );
}
