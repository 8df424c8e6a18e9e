import { IconLogin2 } from "@tabler/icons-react";
import { Fragment, type ReactNode } from "react";
import { dataset } from "../api/catalogue";
import { DataSettings } from "../data/DataSettings";
import { useChecked } from "../draft/check";
import { useDraft } from "../draft/store";
import { Notice } from "../transport/Notice";
import { plural, shape } from "../ui/format";
import { Panel } from "../ui/Panel";
import { LayerPictures, NetPictures } from "../views/LayerPictures";
import { Card } from "./Card";
import cardClasses from "./Card.module.css";
import { Gap } from "./Gap";
import { Layer, LayerFault } from "./Layer";
import classes from "./NetworkPanel.module.css";
import { Tools } from "./Tools";
import { stages } from "./tree";

/** The builder: the net from left to right, one column for each stage. */
export function NetworkPanel() {
  const hidden = useDraft(({ spec }) => spec.layers);
  const parameters = useChecked(({ blueprint }) => blueprint?.parameters);
  return (
    <Panel title="Network" note={parameters && plural(parameters, "parameter")} actions={<Tools />}>
      <div className={classes.scroller}>
        <div className={classes.net}>
          <Column layers={[]}>
            <InputCard />
          </Column>
          <Gap path={["layers", 0]} kind="across" />
          {stages(hidden).map((layers) => (
            <Stage key={layers[0]} layers={layers} />
          ))}
          <Column layers={[hidden.length]}>
            <OutputCard />
          </Column>
          <NetPictures />
        </div>
      </div>
      <Notice />
    </Panel>
  );
}

/**
 * Cards, with room under them for pictures of what they compute. `layers` are indices into the
 * blueprint's layers, where the output layer is last; the input has none.
 */
function Column({ layers, children }: { layers: number[]; children: ReactNode }) {
  return (
    <div className={classes.column}>
      <div className={classes.stage}>{children}</div>
      <LayerPictures layers={layers} />
    </div>
  );
}

function Stage({ layers }: { layers: number[] }) {
  return (
    <>
      <Column layers={layers}>
        {layers.map((index, row) => (
          <Fragment key={index}>
            {row > 0 && <Gap path={["layers", index]} kind="seam" />}
            <Layer path={["layers", index]} compact={row > 0} />
          </Fragment>
        ))}
      </Column>
      <Gap path={["layers", Math.max(...layers) + 1]} kind="across" />
    </>
  );
}

function InputCard() {
  const data = dataset(useDraft(({ spec }) => spec.data.id));
  const input = useChecked(({ blueprint }) => blueprint?.input) ?? data;
  const features = input?.features.length;
  return (
    <div className={`${cardClasses.card} ${classes.input}`}>
      <DataSettings>
        <button type="button" className={cardClasses.face} aria-label="Input" />
      </DataSettings>
      <div className={cardClasses.title}>
        <IconLogin2 size={14} aria-hidden /> Input
      </div>
      <div className={cardClasses.width}>
        <span>{features ? plural(features, "feature") : input?.kind}</span>
      </div>
      <div className={cardClasses.facts}>
        <span />
        <span>→ {shape(input?.shape ?? [])}</span>
      </div>
    </div>
  );
}

function OutputCard() {
  const summary = useChecked(({ blueprint }) => blueprint?.layers.at(-1));
  return (
    <>
      <Card path={["output"]} summary={summary}>
        {summary && <span>{plural(summary.shape.at(-1) ?? 0, "unit")}</span>}
      </Card>
      <LayerFault path={["output"]} />
    </>
  );
}
