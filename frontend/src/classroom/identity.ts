/** Who is at the page. On a server that is no classroom, that is always its owner. */
import { create } from "zustand";
import { loadDatasets } from "../api/catalogue";
import { answer, api, useConnection } from "../api/client";
import type { Wire } from "../api/types";
import { dropProvisional } from "../session/controls";
import { forget, rememberFor } from "../session/memory";
import { inTurn } from "../session/queue";
import { isActive, useSession } from "../session/store";
import { keepFor } from "../ui/kept";

const REFRESH_MS = 5000;
const SIGNED_IN = "nablab-student";

type Identity = Wire["Identity"];

export const useMe = create<Identity & { signedOutByOthers: boolean }>(() => ({
  classroom: false,
  role: "owner",
  open: false,
  shared: [],
  signedOutByOthers: false,
}));

export const isInstructor = ({ classroom, role }: Identity) => classroom && role === "owner";

const ask = () => answer(api.GET("/api/classroom/me"));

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
  useMe.setState({ ...me, signedOutByOthers: !!last && me.role === "visitor" });
}

export async function refreshMe(): Promise<void> {
  const me = await ask().catch(() => null); // the page says if it is offline
  if (!me) return;
  const before = useMe.getState();
  if (me.role !== before.role || me.student?.id !== before.student?.id) return startAfresh();
  if (me.shared.join() !== before.shared.join()) await loadDatasets().catch(() => {});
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
  setInterval(() => void refreshMe(), REFRESH_MS);
  addEventListener("storage", ({ key }) => key === SIGNED_IN && void refreshMe());
  addEventListener("pageshow", ({ persisted }) => persisted && void refreshMe()); // the Back button
  useConnection.subscribe((state) => state === "no token" && void refreshMe());
  useSession.subscribe(({ run }, { run: before }) => {
    if (run && before && isActive(before) && !isActive(run)) void refreshMe();
  });
}

export const signOut = () =>
  inTurn("You are still signed in", async () => {
    await dropProvisional();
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
