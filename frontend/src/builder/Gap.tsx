import { Popover } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { memo, useRef, useState } from "react";
import { useDrop } from "react-aria-components";
import { useLockAt } from "../draft/locks";
import { dotted, type Path } from "../settings/paths";
import { move, useBuilder } from "./actions";
import classes from "./Gap.module.css";
import { LayerMenu } from "./LayerMenu";
import { canMove, netOf, placeOf } from "./tree";

interface Props {
  path: Path;
  /** On the wire between columns, on a seam of a stage, or on a wire inside a block. */
  kind: "across" | "seam" | "down";
}

/** A place between layers: click it to add one, or drop a card on it. */
function GapButton({ path, kind }: Props) {
  const ref = useRef<HTMLButtonElement>(null);
  const [opened, setOpened] = useState(false);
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
      <Popover position="bottom" trapFocus opened={opened} onChange={setOpened}>
        <Popover.Target>
          <button
            aria-describedby={dropButtonProps?.["aria-describedby"]}
            ref={ref}
            type="button"
            className={classes.plus}
            data-gap={dotted(path)}
            // Pictures that arrive in the middle of a click can push the button aside.
            onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
            onClick={() => setOpened(!opened)}
            aria-label={`${dragged ? "Move to" : "Add a layer at"} place ${placeOf(path)}`}
          >
            <IconPlus size={12} stroke={2.4} aria-hidden />
          </button>
        </Popover.Target>
        <Popover.Dropdown
          p={4}
          onKeyDown={(event) => event.key === "Escape" && ref.current?.focus()}
        >
          <LayerMenu gap={path} onChosen={() => setOpened(false)} />
        </Popover.Dropdown>
      </Popover>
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
