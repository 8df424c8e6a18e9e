/** The class as the instructor sees it, and the changes that they make to it. */
import { create } from "zustand";
import { answer, api } from "../../api/client";
import type { Wire } from "../../api/types";
import { report } from "../../ui/report";
import { refreshMe } from "../identity";

export type Room = Wire["ClassroomState"];

export const useRoom = create<Room | null>(() => null);

let asked = 0;

/** An answer that was overtaken would put back a switch that has just been thrown. */
export async function loadRoom(): Promise<void> {
  const turn = ++asked;
  const room = await answer(api.GET("/api/classroom"));
  if (turn === asked) useRoom.setState(room, true);
}

export async function changeRoom(request: Parameters<typeof answer>[0]): Promise<void> {
  await answer(request);
  await Promise.all([loadRoom(), refreshMe()]);
}

/** For a control with no place of its own to say why it failed. */
export const tryToChange = (failure: string, request: Parameters<typeof answer>[0]) =>
  void changeRoom(request).catch((error: unknown) => report(failure, error));

export const ofStudent = (student: string) => ({ params: { path: { student } } });

export const linkToRun = (id: string) => `#/class/${id}`;
