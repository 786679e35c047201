import { useEffect, useState } from "react";
import type { Schemas } from "../api/client";
import { live } from "./live";

export type Sample = Schemas["UsageSample"];

const MOST_SAMPLES = 1800;

/** The past, and then a sample each second for as long as it is shown: the node's, or one allocation's. */
export function useSamples(
  past: readonly Sample[] | undefined,
  node: string,
  allocation?: number,
): Sample[] {
  const [fresh, setFresh] = useState<Sample[]>([]);
  useEffect(
    () =>
      live.watch(node, (sample) => {
        const usage = allocation === undefined ? sample.usage : sample.allocations[allocation];
        if (usage)
          setFresh((kept) => [...kept.slice(-MOST_SAMPLES), { ...sample, usage, allocations: {} }]);
      }),
    [node, allocation],
  );
  const end = past?.at(-1)?.at ?? 0;
  return [...(past ?? []), ...fresh.filter(({ at }) => at > end)];
}
