import { useEffect, useState } from "react";
import { http } from "../api/client";

export interface LogSource {
  id: number;
  task: string;
  stream: "stdout" | "stderr";
}

interface Log {
  text: string;
  /** Its beginning is not in `text`. */
  cut: boolean;
  ended: boolean;
  error?: unknown;
}

const KEPT = 256 * 1024;
const PAUSE_MS = 150; // Between requests, so that a torrent of lines cannot freeze the page.
const RETRY_MS = 3000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's codes begin with ESC
const TERMINAL_CODES = /\x1b\[[\d;?]*[a-z]/gi;

/** Follows the end of a log. After a failure it goes on from where it was, so no line is missed. */
export function useLog({ id, task, stream }: LogSource) {
  const [log, setLog] = useState<Log>({ text: "", cut: false, ended: false });
  const [attempt, setAttempt] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new attempt starts over
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let timer: number;
    let read = { text: "", cut: false, ended: false };
    async function next(offset: number) {
      const params = { path: { id }, query: { task, stream, offset, follow: true } };
      try {
        const { data } = await http.GET("/api/allocations/{id}/logs", { params, signal });
        if (!data || signal.aborted) return;
        const all = (read.text + data.text).replaceAll(TERMINAL_CODES, "");
        const cut = read.cut || all.length > KEPT || (offset < 0 && data.offset > 0);
        read = { text: all.slice(-KEPT), cut, ended: data.ended };
        setLog(read);
        if (!data.ended) timer = setTimeout(next, PAUSE_MS, data.next_offset);
      } catch (error) {
        if (signal.aborted) return;
        setLog({ ...read, error });
        timer = setTimeout(next, RETRY_MS, offset);
      }
    }
    next(-KEPT);
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [id, task, stream, attempt]);
  return { ...log, retry: () => setAttempt(attempt + 1) };
}
