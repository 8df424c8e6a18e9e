import { Popover } from "@mantine/core";
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";
import type { LayerSummary } from "../api/types";
import { useLockAt } from "../draft/locks";
import { editAt, useSpec } from "../draft/store";
import { StepButton } from "../settings/NumberField";
import { dotted, getAt, type Path } from "../settings/paths";
import { fieldAt } from "../settings/schema";
import { plural, shape, shortCount } from "../ui/format";
import { nudge, remove, useBuilder } from "./actions";
import classes from "./Card.module.css";
import { Details } from "./Details";
import { caption, Glyph } from "./looks";
import { Padlock } from "./Padlock";
import { placeOf } from "./tree";

interface Props {
  path: Path;
  summary: LayerSummary | undefined;
  /** Two lines instead of four: for layers under a stage's first, and in blocks. */
  compact?: boolean;
  /** In place of the − and + of a layer's width. */
  children?: ReactNode;
}

const NUDGES: Record<string, 1 | -1> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/** The face of a layer. It opens the layer's settings. */
export function Card({ path, summary, compact, children }: Props) {
  const key = dotted(path);
  const ref = useRef<HTMLButtonElement>(null);
  const spec = useSpec();
  const opened = useBuilder((state) => state.opened === key);
  const focusing = useBuilder((state) => state.focusing === key);
  const { icon, title, activation, width } = caption(spec, path, summary);
  const movable = path[0] !== "output";
  const numbered = !compact || !!summary?.children; // as the histograms name it
  const setOpened = (open: boolean) => useBuilder.setState({ opened: open ? key : null });

  useEffect(() => {
    if (!focusing) return;
    // A frame later than the menu or the drag that led here, which move the focus as they end.
    requestAnimationFrame(() => ref.current?.focus());
    useBuilder.setState({ focusing: null });
  }, [focusing]);

  function onKeyDown(event: KeyboardEvent) {
    const by = event.shiftKey && NUDGES[event.key];
    if (by) nudge(path, by);
    else if (event.key === "Delete" || event.key === "Backspace") remove(path);
    else return;
    event.preventDefault();
  }

  const output = summary ? shape(summary.shape) : "–";
  return (
    <div className={compact ? classes.compact : classes.card} data-card={key}>
      <Popover
        opened={opened}
        onDismiss={() => setOpened(false)}
        position="bottom-start"
        middlewares={{ flip: false, shift: { crossAxis: true, limiter: undefined, padding: 8 } }}
        trapFocus
        returnFocus
      >
        <Popover.Target>
          <button
            ref={ref}
            type="button"
            className={classes.face}
            aria-label={movable ? `${title}, layer ${placeOf(path)}` : title}
            onClick={() => setOpened(!opened)}
            onKeyDown={movable ? onKeyDown : undefined}
          />
        </Popover.Target>
        <Popover.Dropdown mah="calc(100dvh - 16px)">
          <Details path={path} summary={summary} />
        </Popover.Dropdown>
      </Popover>
      <div className={classes.title}>
        <Glyph icon={icon} size={14} />
        <span>
          {title} {compact && activation !== "Linear" && <small>{activation}</small>}
        </span>
        <Padlock path={path} summary={summary} />
        {numbered && (
          <small className={classes.place}>{movable ? placeOf(path) : summary?.name}</small>
        )}
      </div>
      {compact ? (
        <div className={classes.facts}>
          <span>{summary?.shape.length === 1 ? `→ ${output}` : output}</span>
          {!!summary?.parameters && <span>{shortCount(summary.parameters)} par.</span>}
        </div>
      ) : (
        <>
          <div className={classes.width}>
            {width ? <Width path={[...path, width]} /> : children}
          </div>
          <div className={classes.facts}>
            <span>{activation}</span>
            <span>→ {output}</span>
          </div>
          <div className={classes.facts}>{summary && plural(summary.parameters, "parameter")}</div>
        </>
      )}
    </div>
  );
}

export function Width({ path, noun }: { path: Path; noun?: string }) {
  const spec = useSpec();
  const value = getAt(spec, path) as number;
  const schema = fieldAt(spec, path);
  const locked = useLockAt(path);
  const props = { schema, value, onChange: (next: unknown) => editAt(path, next) };
  return (
    <>
      {!locked && <StepButton {...props} by={-1} />}
      <span>{plural(value, noun ?? String(path.at(-1)).slice(0, -1))}</span>
      {!locked && <StepButton {...props} by={1} />}
    </>
  );
}
