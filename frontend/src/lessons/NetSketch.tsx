import type { Layer, LayerSummary, Spec } from "../api/types";
import { listsIn, stages } from "../builder/tree";
import { layerName } from "../builder/layerName";
import { getAt, type Path } from "../settings/paths";
import { plural, shape } from "../ui/format";
import { LayerPictures, NetPictures } from "../views/LayerPictures";
import type { OtherRun } from "../views/subject";
import classes from "./arms.module.css";

/** A net as the builder lays it out, with its pictures, but only to look at. */
export function NetSketch({ run: { spec }, blueprint: { input, layers } }: OtherRun) {
  const last = spec.layers.length;
  return (
    <div className={classes.scroller} tabIndex={0} role="group" aria-label="Layers">
      <div className={classes.net}>
        <div className={classes.column}>
          <div className={classes.cards}>
            <Facts name="Input" summary={{ shape: input.shape, parameters: 0 }} />
          </div>
          <LayerPictures layers={[]} />
        </div>
        {[...stages(spec.layers), [last]].map((stage) => (
          <div key={stage[0]} className={classes.column}>
            <div className={classes.cards}>
              {stage.map((i) =>
                i === last ? (
                  <Facts key={i} name="Output" summary={layers[i]} />
                ) : (
                  <Card key={i} spec={spec} path={["layers", i]} summary={layers[i]} />
                ),
              )}
            </div>
            <LayerPictures layers={stage} />
          </div>
        ))}
        <NetPictures />
      </div>
    </div>
  );
}

function Card({ spec, path, summary }: { spec: Spec; path: Path; summary?: LayerSummary }) {
  const lists = listsIn(getAt(spec, path) as Layer, path);
  const inner = summary?.branches ?? [summary?.children ?? []];
  return (
    <>
      <Facts name={layerName(spec, path)} summary={summary} />
      {lists.length > 0 && (
        <div className={classes.branches}>
          {lists.map((list, branch) => (
            <div key={branch} className={classes.cards}>
              {inner[branch]?.map((child, i) => (
                <Card key={i} spec={spec} path={[...list, i]} summary={child} />
              ))}
            </div>
          ))}
        </div>
      )}
    </>
  );
}

function Facts({
  name,
  summary,
}: {
  name: string;
  summary?: Pick<LayerSummary, "shape" | "parameters">;
}) {
  return (
    <p>
      <b>{name}</b>
      <span>→ {shape(summary?.shape ?? [])}</span>
      {!!summary?.parameters && <span>{plural(summary.parameters, "parameter")}</span>}
    </p>
  );
}
