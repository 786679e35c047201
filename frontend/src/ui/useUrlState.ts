import { useCallback } from "react";
import { useNavigate, useSearchParams } from "react-router";

/** Like `useState`, kept in the URL's query. The default value is left out of the URL. */
export function useUrlState(name: string, fallback = ""): [string, (value: string) => void] {
  const [params] = useSearchParams();
  const navigate = useNavigate();
  const set = useCallback(
    (value: string) => {
      // Read from the window, so that two changes in one event both count.
      const next = new URLSearchParams(window.location.search);
      if (value === fallback) next.delete(name);
      else next.set(name, value);
      navigate({ search: next.toString() }, { replace: true });
    },
    [name, fallback, navigate],
  );
  return [params.get(name) ?? fallback, set];
}
