import { QueryClient } from "@tanstack/react-query";
import createFetchClient from "openapi-fetch";
import createQueryHooks from "openapi-react-query";
import type { Readable } from "openapi-typescript-helpers";
import { ApiError } from "./errors";
import type { components, paths } from "./schema";

type Components = components["schemas"];

/** The server's types, as the client returns them: it widens tuples to arrays. */
export type Schemas = { [Name in keyof Components]: Readable<Components[Name]> };

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      // The socket announces changes. This catches the few that raise no revision.
      refetchInterval: 20_000,
      retry: (failures, error) =>
        failures < 2 && !(error instanceof ApiError && error.status < 500),
      networkMode: "always", // A server on this machine is there without a network too.
    },
    mutations: { networkMode: "always" },
  },
});

/** For calls outside components. Every refusal is thrown as an `ApiError`. */
export const http = createFetchClient<paths>();

/** Typed hooks: `api.useQuery("get", "/api/users")`, `api.useMutation("post", "/api/users")`. */
export const api = createQueryHooks(http);

/** Options for a query that changes to the cluster should not fetch again. */
export const NOT_LIVE = { meta: { live: false }, refetchInterval: false } as const;

export function refreshQueries(): Promise<void> {
  return queryClient.invalidateQueries({ predicate: ({ meta }) => meta?.live !== false });
}

export function recheckLogin(): void {
  queryClient.invalidateQueries({ queryKey: ["get", "/api/me"] }, { cancelRefetch: false });
}

queryClient.getMutationCache().config.onSuccess = () => void refreshQueries();

http.use({
  onRequest({ request }) {
    const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
    if (token && request.method !== "GET") request.headers.set("X-CSRFToken", token);
  },
  async onResponse({ response, schemaPath }) {
    if (response.ok) return;
    if (response.status === 401 && schemaPath !== "/api/me") recheckLogin();
    // A proxy in between answers with a page of its own.
    throw new ApiError(response.status, await response.json().catch(() => ({})));
  },
  onError({ error }) {
    if (!(error instanceof TypeError)) return;
    return new Error("The server did not answer. Check that it is running and reachable.");
  },
});
