import { Menu } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { Fragment, memo, useRef } from "react";
import { useDrop } from "react-aria-components";
import { useLockAt } from "../draft/locks";
import { currentSpec } from "../draft/store";
import { dotted, type Path } from "../settings/paths";
import { fieldAt, variants } from "../settings/schema";
import { report } from "../ui/report";
import { add, move, useBuilder } from "./actions";
import classes from "./Gap.module.css";
import { Glyph, lookOf } from "./looks";
import { canMove, netOf, placeOf } from "./tree";

interface Props {
  path: Path;
  /** On the wire between columns, on a seam of a stage, or on a wire inside a block. */
  kind: "across" | "seam" | "down";
}

/** A place between layers: click it to add one, or drop a card on it. */
function GapButton({ path, kind }: Props) {
  const ref = useRef<HTMLButtonElement>(null);
  const dragged = useBuilder((state) => state.dragged);
  const accepts = () => {
    const from = useBuilder.getState().dragged;
    return from && canMove(from, path) ? from : null;
  };
  const { dropProps, dropButtonProps, isDropTarget } = useDrop({
    ref,
    hasDropButton: true,
    getDropOperation: () => (accepts() ? "move" : "cancel"),
    onDrop() {
      const from = accepts();
      if (from) move(from, path);
    },
  });
  return (
    <div
      {...dropProps}
      className={classes[kind]}
      data-open={(dragged && canMove(dragged, path)) || undefined}
      data-over={isDropTarget || undefined}
    >
      <Menu position="bottom" returnFocus={false} middlewares={{ shift: true, size: true }}>
        <Menu.Target>
          <button
            aria-describedby={dropButtonProps?.["aria-describedby"]}
            ref={ref}
            type="button"
            className={classes.plus}
            data-gap={dotted(path)}
            // Pictures that arrive in the middle of a click can push the button aside.
            onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
            aria-label={`${dragged ? "Move to" : "Add a layer at"} place ${placeOf(path)}`}
          >
            <IconPlus size={12} stroke={2.4} aria-hidden />
          </button>
        </Menu.Target>
        <Menu.Dropdown onKeyDown={(event) => event.key === "Escape" && ref.current?.focus()}>
          <LayerTypes gap={path} />
        </Menu.Dropdown>
      </Menu>
    </div>
  );
}

function GapOrWire(props: Props) {
  return useLockAt(netOf(props.path)) ? (
    <div className={classes[props.kind]} />
  ) : (
    <GapButton {...props} />
  );
}

export const Gap = memo(
  GapOrWire,
  (a, b) => dotted(a.path) === dotted(b.path) && a.kind === b.kind,
);

function LayerTypes({ gap }: { gap: Path }) {
  const types = [...variants(fieldAt(currentSpec(), gap))];
  const groups = new Set(types.map(([, schema]) => lookOf(schema).group));
  const failed = (error: unknown) => report("The layer can't be added", error);
  return [...groups].map((group) => (
    <Fragment key={group}>
      <Menu.Label>{group}</Menu.Label>
      {types
        .filter(([, schema]) => lookOf(schema).group === group)
        .map(([type, schema]) => (
          <Menu.Item
            key={type}
            py={5}
            title={schema.description}
            leftSection={<Glyph icon={lookOf(schema).icon} size={15} color="var(--accent)" />}
            onClick={() => void add(gap, type).catch(failed)}
          >
            {schema.title}
          </Menu.Item>
        ))}
    </Fragment>
  ));
}
