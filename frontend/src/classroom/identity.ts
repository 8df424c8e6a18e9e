/** Who is at the page. On a server that is no classroom, that is always its owner. */
import { QueryObserver } from "@tanstack/react-query";
import { create } from "zustand";
import { loadDatasets } from "../api/catalogue";
import { answer, api, useConnection } from "../api/client";
import { queries, refetch } from "../api/queries";
import type { Wire } from "../api/types";
import { forgetPhotos } from "../data/own/photoSet";
import { dropProvisional } from "../session/controls";
import { forget, rememberFor } from "../session/persistence";
import { inTurn } from "../session/queue";
import { isActive, useSession } from "../session/store";
import { askForSimpleView } from "../shell/simpleView";
import { keepFor } from "../ui/kept";

const REFRESH_MS = 5000;
const SIGNED_IN = "nablab-student";

type Identity = Wire["Identity"];
type Work = Wire["MyAssignment"][];

export const useMe = create<Identity & { work: Work; wasSignedIn: boolean }>(() => ({
  classroom: false,
  role: "owner",
  open: false,
  shared: [],
  not_comparable: 0,
  lessons_disk: 0,
  revision: "",
  simple_view: false,
  work: [],
  wasSignedIn: false,
}));

useMe.subscribe(({ student, simple_view }) => askForSimpleView(!!student && simple_view));

export const isInstructor = ({ classroom, role }: Identity) => classroom && role === "owner";

/** A student's assignments are fetched only when the server says that they have changed. */
async function ask(): Promise<Identity & { work: Work }> {
  const me = await answer(api.GET("/api/classroom/me"));
  const { revision, work } = useMe.getState();
  if (!me.student || me.revision === revision) return { ...me, work };
  return { ...me, work: await answer(api.GET("/api/classroom/me/assignments")) };
}

/** From here on, all that the browser keeps is this person's. */
export async function identify(): Promise<void> {
  const me = await ask();
  const [person, last] = [me.student?.id ?? "", localStorage.getItem(SIGNED_IN)];
  if (last && last !== person) {
    rememberFor(last);
    forget();
  }
  rememberFor(person);
  keepFor(person);
  useSession.setState({ person });
  if (person) localStorage.setItem(SIGNED_IN, person);
  else localStorage.removeItem(SIGNED_IN);
  useMe.setState({ ...me, wasSignedIn: !!last });
}

export const refreshMe = () => refetch("me");

async function adopt(me: Identity): Promise<void> {
  const before = useMe.getState();
  if (me.role !== before.role || me.student?.id !== before.student?.id) return startAfresh();
  if (me.shared.join() !== before.shared.join()) await loadDatasets().catch(() => {});
  if (before.pause && !me.pause) void refetch("findings"); // the pause held up the coach's trials
  useMe.setState(me);
}

/** Only a new page is sure to hold nothing of the last person. */
function startAfresh(): void {
  forget();
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** Keeps up with the instructor, with other tabs, and with the marks that runs earn as they halt. */
export function followIdentity(): void {
  new QueryObserver(queries, {
    queryKey: ["me"],
    queryFn: ask,
    refetchInterval: REFRESH_MS,
    refetchIntervalInBackground: true,
    retry: false, // the page says if it is offline
    notifyOnChangeProps: ["data"],
  }).subscribe(({ data }) => data && void adopt(data));
  addEventListener("storage", ({ key }) => key === SIGNED_IN && void refreshMe());
  addEventListener("pageshow", ({ persisted }) => persisted && void refreshMe()); // the Back button
  useConnection.subscribe((state) => state === "no token" && void refreshMe());
  useSession.subscribe(({ run }, { run: before }) => {
    if (!run || !before || isActive(run) === isActive(before)) return;
    if (isActive(before) || useMe.getState().pause) void refreshMe();
  });
}

export const signOut = () =>
  inTurn("You are still signed in", async () => {
    await dropProvisional();
    await forgetPhotos();
    localStorage.setItem(SIGNED_IN, ""); // a tab may learn of it before the answer comes
    await answer(api.POST("/api/classroom/sign-out"));
    localStorage.removeItem(SIGNED_IN);
    startAfresh();
  });

/** The code in the join link, which is then taken out of the address. */
export function takeJoinCode(): string {
  const code = new URLSearchParams(location.search).get("join");
  if (code !== null) history.replaceState(null, "", location.pathname + location.hash);
  return code ?? "";
}
