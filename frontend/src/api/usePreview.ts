import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";

const PAUSE_MS = 300;

/**
 * Runs a dry run whenever the typing of `request` pauses, and again when the cluster changes.
 * `current` is false while the answer on screen belongs to an earlier request.
 */
export function usePreview<Request, Reply>(
  name: string,
  request: Request | undefined,
  run: (request: Request, signal: AbortSignal) => Promise<{ data?: Reply }>,
) {
  const typed = JSON.stringify(request ?? null);
  const [settled] = useDebouncedValue(typed, PAUSE_MS);
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: ["preview", name, settled],
    queryFn: async ({ signal }) => (await run(JSON.parse(settled), signal)).data as Reply,
    enabled: settled !== "null",
    placeholderData: keepPreviousData,
    retry: false,
    gcTime: 0,
  });
  return { data, error, current: request !== undefined && typed === settled && !isPlaceholderData };
}

export type Preview<Reply> = ReturnType<typeof usePreview<unknown, Reply>>;
