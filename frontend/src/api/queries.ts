/** Reading from the server, with TanStack Query. `useApi` is the short way for one request. */
import { QueryClient, useQuery, type UseQueryOptions } from "@tanstack/react-query";
import { answer, ApiError } from "./client";

const RETRY_MS = 1000;

/** The server is down or has failed, and may do better in a moment. A refusal is final. */
const mayPass = (failures: number, error: Error) =>
  error instanceof ApiError && (error.status === 0 || (error.status >= 500 && failures < 2));

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      retry: mayPass,
      retryDelay: RETRY_MS,
      refetchOnWindowFocus: false, // some answers take seconds of the server's time
      networkMode: "always", // the server is often on this machine, and needs no internet
    },
  },
});

/** `useApi(["run", id], (signal) => api.GET(...), { refetchInterval })`. The key names all inputs. */
export function useApi<Body>(
  queryKey: readonly unknown[],
  request: (signal: AbortSignal) => Parameters<typeof answer<Body>>[0],
  options?: Omit<UseQueryOptions<Body>, "queryKey" | "queryFn">,
) {
  return useQuery({ queryKey, queryFn: ({ signal }) => answer(request(signal)), ...options });
}

/** After a change: asks again for everything whose key starts like this. */
export const refetch = (...queryKey: unknown[]) => queries.invalidateQueries({ queryKey });
