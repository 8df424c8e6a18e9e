/** The class as the instructor sees it, and the changes that they make to it. */
import { answer, api } from "../../api/client";
import { refetch, useApi } from "../../api/queries";
import type { Wire } from "../../api/types";
import { report } from "../../ui/report";
import { refreshMe } from "../identity";

export type Classroom = Wire["ClassroomState"];

export const useClassroom = () =>
  useApi(["classroom"], (signal) => api.GET("/api/classroom", { signal }), {
    refetchInterval: 5000,
  });

/** Of an assignment, or with "" of any run. A failed look isn't retried: the next is a second away. */
export const useWall = (assignment: string) =>
  useApi(
    ["classroom", "wall", assignment],
    (signal) => api.GET("/api/classroom/wall", { params: { query: { assignment } }, signal }),
    { refetchInterval: 1000, retry: false },
  );

export async function changeClassroom<Body>(request: Parameters<typeof answer<Body>>[0]) {
  const body = await answer(request);
  await Promise.all([refetch("classroom"), refreshMe()]);
  return body;
}

/** For a control with no place of its own to say why it failed. */
export const tryToChange = (failure: string, request: Parameters<typeof answer>[0]) =>
  void changeClassroom(request).catch((error: unknown) => report(failure, error));

export const linkToRun = (id: string) => `#/class/${id}`;
