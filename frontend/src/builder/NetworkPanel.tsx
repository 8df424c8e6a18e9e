import { IconDice5, IconGavel, IconLogin2 } from "@tabler/icons-react";
import { Fragment, type ReactNode } from "react";
import { dataset } from "../api/catalogue";
import type { Layer as LayerSpec } from "../api/types";
import { DataSettings } from "../data/DataSettings";
import { useChecked } from "../draft/check";
import { useDraft } from "../draft/store";
import { getAt, type Path } from "../settings/paths";
import { Notice } from "../transport/Notice";
import { plural, shape } from "../ui/format";
import { Panel } from "../ui/Panel";
import { LayerPictures, NetPictures, PictureKey } from "../views/LayerPictures";
import { Card, Width } from "./Card";
import cardClasses from "./Card.module.css";
import { Gap } from "./Gap";
import { Layer, LayerFault } from "./Layer";
import classes from "./NetworkPanel.module.css";
import { Inherited } from "./Start";
import { Tools } from "./Tools";
import { DISCRIMINATOR, noiseSize, stages } from "./tree";

/** The builder: the net from left to right, one column for each stage. A GAN has two rows. */
export function NetworkPanel() {
  const hasTwo = useDraft(({ spec }) => !!getAt(spec, DISCRIMINATOR));
  const parameters = useChecked(({ blueprint }) => blueprint?.parameters);
  return (
    <Panel
      title="Network"
      help="network"
      note={parameters && plural(parameters, "parameter")}
      actions={<Tools />}
    >
      <Inherited />
      <div className={classes.scroller}>
        {hasTwo ? (
          <div className={classes.nets}>
            <Net list={["layers"]} name="Generator" first={<NoiseCard />} last={<OutputCard />} />
            <Net
              list={DISCRIMINATOR}
              name="Discriminator"
              first={<InputCard />}
              last={<ScoreCard />}
            />
          </div>
        ) : (
          <Net list={["layers"]} first={<InputCard />} last={<OutputCard />} />
        )}
      </div>
      {!hasTwo && <PictureKey />}
      <Notice />
    </Panel>
  );
}

interface NetProps {
  list: Path;
  /** Of one of two nets. They leave no room for pictures. */
  name?: string;
  first: ReactNode;
  last: ReactNode;
}

function Net({ list, name, first, last }: NetProps) {
  const hidden = useDraft(({ spec }) => getAt(spec, list) as LayerSpec[] | undefined) ?? [];
  /** `layers` are indices into the blueprint's, where the output is last; the input has none. */
  const column = (layers: number[], cards: ReactNode) => (
    <div className={classes.column}>
      <div className={classes.stage}>{cards}</div>
      {!name && <LayerPictures layers={layers} />}
    </div>
  );
  const card = (index: number, row: number) => (
    <Fragment key={index}>
      {row > 0 && <Gap path={[...list, index]} kind="seam" />}
      <Layer path={[...list, index]} compact={row > 0} />
    </Fragment>
  );
  return (
    <div className={classes.net} role={name && "group"} aria-label={name}>
      {column([], first)}
      <Gap path={[...list, 0]} kind="across" />
      {stages(hidden).map((layers) => (
        <Fragment key={layers[0]}>
          {column(layers, layers.map(card))}
          <Gap path={[...list, Math.max(...layers) + 1]} kind="across" />
        </Fragment>
      ))}
      {column([hidden.length], last)}
      {!name && <NetPictures />}
    </div>
  );
}

function NoiseCard() {
  const size = useDraft(({ spec }) => noiseSize(spec));
  return (
    <div className={cardClasses.card}>
      <div className={cardClasses.title}>
        <IconDice5 size={14} aria-hidden /> Noise
      </div>
      <div className={cardClasses.width}>
        {size && <Width path={["loss", "noise_size"]} noun="number" />}
      </div>
      <div className={cardClasses.facts}>
        <span>N(0, 1)</span>
        <span>→ {size}</span>
      </div>
    </div>
  );
}

function ScoreCard() {
  const summary = useChecked(({ discriminator }) => discriminator.at(-1));
  return (
    <div className={cardClasses.card}>
      <div className={cardClasses.title}>
        <IconGavel size={14} aria-hidden /> Real or fake
      </div>
      <div className={cardClasses.width}>
        <span>1 unit</span>
      </div>
      <div className={cardClasses.facts}>
        <span>Sigmoid</span>
        <span>→ 1</span>
      </div>
      <div className={cardClasses.facts}>{summary && plural(summary.parameters, "parameter")}</div>
    </div>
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
        {summary && (
          <span>
            {summary.shape.length === 3 ? "image" : plural(summary.shape.at(-1) ?? 0, "unit")}
          </span>
        )}
      </Card>
      <LayerFault path={["output"]} />
    </>
  );
}
