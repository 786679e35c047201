import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";

const SHORT_PAUSE_MS = 100;
/** For a dry run that is costly, or that refuses half-typed values. */
export const LONG_PAUSE_MS = 400;

/**
 * Runs a dry run whenever the typing of `request` pauses, and again when the cluster changes.
 * `current` is false while the answer on screen belongs to an earlier request.
 */
export function usePreview<Request, Reply>(
  name: string,
  request: Request | undefined,
  run: (request: Request, signal: AbortSignal) => Promise<{ data?: Reply }>,
  pauseMs = SHORT_PAUSE_MS,
) {
  const typed = JSON.stringify(request ?? null);
  const [settled] = useDebouncedValue(typed, pauseMs);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["preview", name, settled],
    queryFn: async ({ signal }) => (await run(JSON.parse(settled), signal)).data as Reply,
    enabled: request !== undefined && typed === settled,
    placeholderData: keepPreviousData,
    retry: false,
    gcTime: 0,
  });
  return { data, error, current: request !== undefined && typed === settled && !isPlaceholderData };
}

export type Preview<Reply> = ReturnType<typeof usePreview<unknown, Reply>>;
