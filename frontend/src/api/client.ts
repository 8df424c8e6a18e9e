/** The typed client. `await answer(api.GET(...))` gives the body or throws an ApiError. */
import createClient from "openapi-fetch";
import { create } from "zustand";
import type { paths } from "./schema";
import type { Wire } from "./types";

/** An address on the server, relative to the page so that a proxy's prefix is kept. */
export const address = (path: string) => new URL(path, document.baseURI);

export const api = createClient<paths>({ baseUrl: address(".").href });

export const useConnection = create<"online" | "offline" | "no token">(() => "online");

/** `status` is 0 if there was no answer at all. */
export class ApiError extends Error {
  readonly status: number;
  readonly problems: Wire["Problem"][];

  constructor(status: number, detail: string | Wire["Problem"][]) {
    super(typeof detail === "string" ? detail : detail.map(({ msg }) => msg).join(" "));
    this.status = status;
    this.problems = typeof detail === "string" ? [] : detail;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);

const NO_SERVER_BEHIND_PROXY = [502, 503, 504];

export async function answer<Body>(
  request: Promise<{ data?: Body; error?: unknown; response: Response }>,
): Promise<Body> {
  const reply = await request.catch((error: unknown) => {
    if (error instanceof TypeError) return null; // how fetch says that the network failed
    throw error;
  });
  if (!reply || NO_SERVER_BEHIND_PROXY.includes(reply.response.status)) {
    useConnection.setState("offline", true);
    throw new ApiError(0, "The server doesn't answer.");
  }
  const { ok, status } = reply.response;
  useConnection.setState(status === 401 ? "no token" : "online", true);
  if (ok) return reply.data as Body;
  const { detail } = (reply.error ?? {}) as Partial<Wire["Problems"] | Wire["Refusal"]>;
  throw new ApiError(status, detail ?? `The server failed with error ${status}.`);
}

export const ofRun = (id: string) => ({ params: { path: { id } } });

/** The pause before asking again. */
export const aSecond = () => new Promise((resolve) => setTimeout(resolve, 1000));

export const ofRunAt = (id: string, step: number) => ({
  params: { path: { id }, query: { step } },
});
