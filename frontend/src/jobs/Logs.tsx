import { Checkbox, NativeSelect, SegmentedControl } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { Hourglass } from "lucide-react";
import { useLayoutEffect, useRef } from "react";
import type { Schemas } from "../api/client";
import { Hint, Panel } from "../ui/Page";
import { Empty, Failed } from "../ui/states";
import { useUrlState } from "../ui/useUrlState";
import styles from "./jobs.module.css";
import { type LogSource, useLog } from "./useLog";

const STREAMS = ["stdout", "stderr"] as const;

export function Logs({ allocation }: { allocation: Schemas["AllocationDetail"] }) {
  const { id, status, tasks } = allocation;
  const names = Object.keys(tasks);
  const [task, setTask] = useUrlState("task", names[0]);
  const [chosen, setStream] = useUrlState("stream", "stdout");
  const [wrap, setWrap] = useInputState(true);
  const stream = chosen === "stderr" ? chosen : "stdout";
  const started = !["blocked", "pending"].includes(status) || tasks[task]?.started_at;
  const actions = (
    <>
      <Checkbox label="Wrap lines" checked={wrap} onChange={setWrap} />
      {names.length > 1 && (
        <NativeSelect
          aria-label="Task"
          data={names}
          value={task}
          onChange={(event) => setTask(event.currentTarget.value)}
        />
      )}
      <SegmentedControl
        aria-label="Stream"
        data={[...STREAMS]}
        value={stream}
        onChange={setStream}
      />
    </>
  );
  return (
    <Panel title={`Log of ${task}`} actions={actions} flush>
      {started ? (
        <Log key={`${task} ${stream}`} id={id} task={task} stream={stream} wrap={wrap} />
      ) : (
        <Empty icon={Hourglass} title="The task has not started yet">
          Its log appears here when it does.
        </Empty>
      )}
    </Panel>
  );
}

/** It keeps to the end as lines arrive, unless the reader has scrolled up. */
function Log({ wrap, ...source }: LogSource & { wrap: boolean }) {
  const { text, cut, ended, error, retry } = useLog(source);
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  });
  if (error && !text) return <Failed what="the log" error={error} retry={retry} />;
  const state = ended ? "The log has ended." : "Following…";
  return (
    <pre
      ref={box}
      className={styles.log}
      role="log"
      aria-label={source.stream}
      aria-live="off"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      data-wrap={wrap}
      onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
        atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
      }}
    >
      {cut && <Hint>{"Earlier lines are left out. bayplan alloc logs prints them all.\n"}</Hint>}
      {text}
      {text && !text.endsWith("\n") && "\n"}
      <Hint>{error ? "The log was cut off. Trying again…" : state}</Hint>
    </pre>
  );
}
