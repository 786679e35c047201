import { useInterval } from "@mantine/hooks";
import { useState } from "react";
import { fromNow } from "./format";

/** "5 min. ago", kept current, with the exact time on hover. */
export function Time({ at }: { at: string }) {
  const [, setTick] = useState(0);
  useInterval(() => setTick((tick) => tick + 1), 30_000, { autoInvoke: true });
  const moment = new Date(at);
  return (
    <time dateTime={at} title={moment.toLocaleString()}>
      {fromNow(moment, new Date())}
    </time>
  );
}
