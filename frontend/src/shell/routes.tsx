/** Which page each address shows, and under which tab. */
import type { ReactNode } from "react";
import { ClassPage } from "../classroom/instructor/ClassPage";
import { StudentRun } from "../classroom/instructor/StudentRun";
import { AssignmentStrip } from "../classroom/student/AssignmentStrip";
import { ComparePage } from "../compare/ComparePage";
import { LessonsPage } from "../lessons/LessonsPage";
import { Introduction } from "../opening/Introduction";
import { RunsPage } from "../runs/RunsPage";
import { SweepPage } from "../sweeps/SweepPage";
import { SweepsPage } from "../sweeps/SweepsPage";
import { Playground } from "./Playground";

export const TABS = {
  Playground: "#/",
  Runs: "#/runs",
  Sweeps: "#/sweeps",
  Lessons: "#/lessons",
  Class: "#/class",
};
export type Tab = keyof typeof TABS;

export function route(hash: string, teaching: boolean): [Tab, ReactNode] {
  const [page, rest] = hash.replace(/^#\/?|\?.*/g, "").split("/");
  if (page === "compare" && rest) return ["Runs", <ComparePage ids={rest.split(",")} />];
  if (page === "runs" && !rest) return ["Runs", <RunsPage />];
  if (page === "sweeps") return ["Sweeps", rest ? <SweepPage id={rest} /> : <SweepsPage />];
  if (page === "introduction") return ["Lessons", <Introduction number={Number(rest)} />];
  if (page === "lessons") return ["Lessons", <LessonsPage />];
  if (page === "class" && teaching)
    return ["Class", rest ? <StudentRun id={rest} /> : <ClassPage />];
  return ["Playground", <Playground strip={<AssignmentStrip />} />];
}
