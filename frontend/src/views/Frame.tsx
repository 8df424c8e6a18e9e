import { Loader } from "@mantine/core";
import type { ReactNode, Ref } from "react";
import type { Wire } from "../api/types";
import { count } from "../ui/format";
import classes from "./views.module.css";

interface FrameProps {
  ref?: Ref<HTMLDivElement>;
  /** Why there is no picture. */
  refusal?: string;
  caption?: ReactNode;
  /** Until there are any, it waits. */
  children?: ReactNode;
}

/** A view in the Result panel: the picture takes the room that its caption leaves. */
export function Frame({ ref, refusal, caption, children }: FrameProps) {
  return (
    <div ref={ref} className={classes.frame}>
      <div className={classes.room}>{children ?? <Waiting refusal={refusal} />}</div>
      <div className={classes.caption}>{caption}</div>
    </div>
  );
}

function Waiting({ refusal }: { refusal?: string }) {
  if (refusal) return <p className={classes.empty}>{refusal}</p>;
  return <Loader className={classes.waiting} type="dots" size="sm" color="gray" aria-hidden />;
}

/** "240 validation examples", or "the first 240 of 5,000 validation examples". */
export function tried({
  examples,
  total,
  split,
}: Pick<Wire["Confusion"], "examples" | "total" | "split">): string {
  const some = examples < total ? `the first ${count(examples)} of ` : "";
  return `${some}${count(total)} ${split} examples`;
}
