import type { Schemas } from "../api/client";
import { AllocationLink, LogsLink } from "../app/links";
import { briefIds, words } from "../ui/format";
import { Hint } from "../ui/Page";
import { Tag, type Tone } from "../ui/Tag";
import styles from "./jobs.module.css";

const stamp = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

function toneOf(kind: string): Tone {
  if (/fail|error|lost|never|oom|unhealthy/.test(kind)) return "bad";
  if (/waiting|restart|kill/.test(kind)) return "warn";
  return kind === "submitted" ? "accent" : "neutral";
}

/** With `linked`, an event leads to its allocation. */
export function EventList({
  events,
  linked,
}: {
  events: readonly Schemas["Event"][];
  linked?: boolean;
}) {
  if (events.length === 0) return <Hint>Nothing has happened yet.</Hint>;
  return (
    <ol className={styles.events} aria-label="Events">
      {events.map(({ at, kind, message, allocation, task }, position) => {
        const text = briefIds(task ? `${task}: ${message || words(kind)}` : message);
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: events have no id, and their rows no state
          <li key={position}>
            <time dateTime={at}>{stamp.format(new Date(at))}</time>
            <Tag tone={toneOf(kind)}>{words(kind)}</Tag>
            {linked && allocation !== null ? (
              <span>
                <AllocationLink id={allocation}>{text}</AllocationLink>{" "}
                <LogsLink id={allocation} name={text} />
              </span>
            ) : (
              <span>{text}</span>
            )}
          </li>
        );
      })}
    </ol>
  );
}
