import type { Schemas } from "../api/client";
import { Callout } from "../ui/Callout";
import { briefIds, count, number } from "../ui/format";
import { NodeName, type SelectsNode } from "./NodeName";
import styles from "./plan.module.css";

export const VERDICTS: Record<
  Schemas["Verdict"],
  { tone: "warn" | "bad"; says: string; means: string }
> = {
  waiting: {
    tone: "warn",
    says: "must wait",
    means: "There will be room once other work ends, and it will start by itself then.",
  },
  never: {
    tone: "bad",
    says: "can never fit",
    means:
      "There would be no room even in an empty cluster. It is looked at again when nodes change.",
  },
};

/** A verdict and its reasons, the nearest miss first. */
export function UnplacedView({
  unplaced,
  onSelectNode,
}: SelectsNode & { unplaced: Schemas["Unplaced"] }) {
  const { tone, says, means } = VERDICTS[unplaced.verdict];
  return (
    <Callout
      tone={tone}
      title={`${count(unplaced.count, "instance")} of ${unplaced.group} ${says}`}
    >
      {means}
      {unplaced.kept > 0 && ` Meanwhile ${number(unplaced.kept)} will run on unchanged.`}
      <ul className={styles.reasons} aria-label="Reasons">
        {unplaced.reasons.map(({ nodes, message, examples }) => (
          <li key={message}>
            <span>{nodes > 0 ? count(nodes, "node") : "Cluster"}</span>
            <span title={message}>
              {briefIds(message)}
              <span className={styles.examples}>
                {examples.map((name) => (
                  <NodeName key={name} name={name} onSelectNode={onSelectNode} />
                ))}
              </span>
            </span>
          </li>
        ))}
      </ul>
    </Callout>
  );
}
