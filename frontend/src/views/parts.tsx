/** Small pieces that several views share. */
import { Loader, Modal, type ModalProps, Portal } from "@mantine/core";
import { useMediaQuery } from "@mantine/hooks";
import type { KeyboardEvent, ReactNode, Ref } from "react";
import type { Wire } from "../api/types";
import { classColour, css, diverging, useScheme } from "../theme/colours";
import { count, percent } from "../ui/format";
import { useClasses, useRefusal } from "./store";
import classes from "./views.module.css";

interface FrameProps {
  ref?: Ref<HTMLDivElement>;
  caption: ReactNode;
  children: ReactNode;
}

/** A view in the Result panel: the picture takes the room that its caption leaves. */
export function Frame({ ref, caption, children }: FrameProps) {
  return (
    <div ref={ref} className={classes.frame}>
      <div className={classes.room}>{children ?? <Waiting />}</div>
      <div className={classes.caption}>{caption}</div>
    </div>
  );
}

/** A view that is too large for the panel, over the page. */
export function Sheet(props: Pick<ModalProps, "title" | "opened" | "onClose" | "children">) {
  return (
    <Modal
      {...props}
      size={1080}
      fullScreen={useMediaQuery("(width < 700px)")}
      closeButtonProps={{ "aria-label": "Close" }}
      classNames={{ content: classes.sheet, header: classes.sheet, title: classes.sheetTitle }}
    />
  );
}

function Waiting() {
  const refusal = useRefusal();
  if (refusal) return <p className={classes.empty}>{refusal}</p>;
  return <Loader className={classes.waiting} type="dots" size="sm" color="gray" aria-hidden />;
}

/** "240 validation examples", or "the first 240 of 5,000 validation examples". */
export function tried({ examples, total, split }: Omit<Wire["Confusion"], "counts">): string {
  const some = examples < total ? `the first ${count(examples)} of ` : "";
  return `${some}${count(total)} ${split} examples`;
}

/** A value of any size, in few characters and with a real minus. */
export const brief = (value: number) =>
  (Math.abs(value) >= 1e4 ? value.toExponential(1) : String(Number(value.toPrecision(3)))).replace(
    /-/g,
    "−",
  );

export function ColourScale({ from, to }: { from: string; to: string }) {
  const scheme = useScheme();
  const stops = [-1, 0, 1].map((value) => css(diverging(value, scheme)));
  return (
    <span className={classes.key}>
      {from}
      <i
        className={classes.ramp}
        style={{ background: `linear-gradient(90deg, ${stops.join()})` }}
      />
      {to}
    </span>
  );
}

export function ClassKey() {
  return (
    <span className={classes.keys}>
      {useClasses().map((name, i) => (
        <span key={name} className={classes.key}>
          <i style={{ background: css(classColour(i)) }} />
          {name}
        </span>
      ))}
    </span>
  );
}

export const chance = (share?: number) => percent(share).replace("100.0", "100");

export const areWords = (names: string[]) => names.some((name) => name.length > 2);

/** A bar for each class's output. */
export function Outputs({ inside }: { inside: Wire["Inside"] | null }) {
  const names = useClasses();
  return (
    <span className={classes.outputs} data-named={areWords(names) || undefined}>
      {names.map((name, i) => {
        const output = inside?.outputs[i];
        const share = Math.min(1, Math.max(0, output ?? 0));
        return (
          <span key={name} data-chosen={i === inside?.predicted || undefined}>
            <span>{name}</span>
            <i style={{ backgroundSize: `${100 * share}% 100%` }} />
            <span>{output === undefined || output === share ? chance(output) : brief(output)}</span>
          </span>
        );
      })}
    </span>
  );
}

export interface Spot {
  x: number;
  y: number;
}

export function spotOf(element: Element): Spot {
  const { left, width, top } = element.getBoundingClientRect();
  return { x: left + width / 2, y: top };
}

/** A note above a spot of the screen. Pictures have too many parts for a Tooltip each. */
export function Tip({ at, children }: { at: Spot; children: ReactNode }) {
  const left = `clamp(84px, ${at.x}px, 100vw - 84px)`;
  return (
    <Portal>
      <div className={classes.tip} style={{ left, top: at.y }} aria-hidden>
        {children}
      </div>
    </Portal>
  );
}

export const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** For a grid of buttons that is one tab stop: the arrow keys move within it. */
export function moveByArrows(event: KeyboardEvent<HTMLElement>): void {
  const arrow = ARROWS[event.key];
  if (!arrow) return;
  const buttons = [...event.currentTarget.querySelectorAll("button")];
  const top = (button?: HTMLElement) => button?.getBoundingClientRect().top;
  const columns = buttons.filter((button) => top(button) === top(buttons[0])).length;
  const here = buttons.indexOf(event.target as HTMLButtonElement);
  buttons[here + arrow[0] + arrow[1] * columns]?.focus();
  event.preventDefault();
}
