import { IconGripVertical, IconX } from "@tabler/icons-react";
import { Fragment } from "react";
import { Button, useDrag } from "react-aria-components";
import type { Layer as LayerSpec } from "../api/types";
import { useChecked } from "../draft/check";
import { Fault, Remedy } from "../draft/Fault";
import { useLockAt } from "../draft/locks";
import { currentSpec, edit, editAt, undo, useSpec } from "../draft/store";
import { dotted, getAt, type Path } from "../settings/paths";
import { fieldAt } from "../settings/schema";
import { remove, useBuilder } from "./actions";
import { Card } from "./Card";
import { Gap } from "./Gap";
import classes from "./Layer.module.css";
import { layerHolding, listsIn, netOf, placeOf, removed, summaryAt } from "./tree";

/** A layer that can be dragged: its card and, for a block, the layers inside it. */
export function Layer({ path, compact }: { path: Path; compact?: boolean }) {
  const spec = useSpec();
  const summary = useChecked((checked) => summaryAt(checked, path));
  const locked = !!useLockAt(netOf(path));
  const { dragProps, dragButtonProps, isDragging } = useDrag({
    hasDragButton: true,
    isDisabled: locked,
    getItems: () => [{ "application/x-nablab-layer": dotted(path) }],
    getAllowedDropOperations: () => ["move"],
    onDragStart: () => useBuilder.setState({ dragged: path, opened: null }),
    onDragEnd: () => useBuilder.setState({ dragged: null }),
  });
  const layer = getAt(spec, path) as LayerSpec;
  const lists = listsIn(layer, path);
  const place = placeOf(path);
  return (
    <div {...dragProps} className={classes.layer} data-dragging={isDragging || undefined}>
      <div className={classes.head}>
        <Card path={path} summary={summary} compact={compact || lists.length > 0} />
        {!locked && (
          <>
            <Button
              {...dragButtonProps}
              className={classes.grip}
              aria-label={`Move layer ${place}`}
            >
              <IconGripVertical size={14} aria-hidden />
            </Button>
            <Cross label={`Remove layer ${place}`} onClick={() => remove(path)} />
          </>
        )}
      </div>
      <LayerFault path={path} />
      {"layers" in layer && <Residual path={path} />}
      {"branches" in layer && <Parallel path={path} branches={lists} />}
    </div>
  );
}

function Cross({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <button
      type="button"
      tabIndex={-1}
      className={classes.cross}
      aria-label={label}
      onClick={onClick}
    >
      <IconX size={11} stroke={2.4} aria-hidden />
    </button>
  );
}

const reveal = (element: HTMLElement | null) =>
  element?.scrollIntoView({ block: "nearest", inline: "nearest" });

/** The draft's problem, if this is the card at fault. */
export function LayerFault({ path }: { path: Path }) {
  const problem = useChecked((checked) => checked.problem);
  if (!problem || dotted(layerHolding(problem.path)) !== dotted(path)) return null;
  const wholeLayer = path[0] !== "output" && problem.path.length === path.length;
  const otherwise = wholeLayer ? (
    <Remedy onClick={() => remove(path)}>Remove this layer</Remedy>
  ) : (
    <Remedy onClick={undo}>Undo</Remedy>
  );
  return (
    <div ref={reveal} className={classes.fault} role="alert">
      <Fault problem={problem} otherwise={otherwise} />
    </div>
  );
}

/** Layers on a wire that runs down the block. */
function Lane({ list }: { list: Path }) {
  const layers = getAt(useSpec(), list) as LayerSpec[];
  return (
    <div className={classes.lane}>
      <Gap path={[...list, 0]} kind="down" />
      {layers.map((_, i) => (
        <Fragment key={i}>
          <Layer path={[...list, i]} compact />
          <Gap path={[...list, i + 1]} kind="down" />
        </Fragment>
      ))}
    </div>
  );
}

function Residual({ path }: { path: Path }) {
  return (
    <div className={classes.residual}>
      <div className={classes.skip}>
        <span>skip</span>
      </div>
      <Lane list={[...path, "layers"]} />
      <div className={classes.sum}>sum</div>
    </div>
  );
}

function Parallel({ path, branches }: { path: Path; branches: Path[] }) {
  const spec = useSpec();
  const list = [...path, "branches"];
  const locked = !!useLockAt(netOf(path));
  const full = branches.length === fieldAt(spec, list).maxItems;
  return (
    <div className={classes.parallel}>
      <div className={classes.branches}>
        {branches.map((branch) => (
          <div key={dotted(branch)} className={classes.branch}>
            <Lane list={branch} />
            {!locked && branches.length > 1 && !(getAt(spec, branch) as unknown[]).length && (
              <button
                type="button"
                className={classes.prune}
                aria-label={`Remove branch ${placeOf(branch)}`}
                onClick={() => edit(removed(currentSpec(), branch))}
              >
                <IconX size={12} aria-hidden />
              </button>
            )}
          </div>
        ))}
      </div>
      <div className={classes.join}>
        <span>join</span>
        <button
          type="button"
          disabled={full || locked}
          aria-label={`Add a branch to layer ${placeOf(path)}`}
          onClick={() => editAt(list, [...(getAt(spec, list) as unknown[]), []])}
        >
          + branch
        </button>
      </div>
    </div>
  );
}
