import type { ReactNode } from "react";
import type { Difference } from "./differences";
import styles from "./ui.module.css";

function signOf({ before, after }: Difference) {
  if (before === undefined) return { sign: "+", label: "added", tone: "good" };
  if (after === undefined) return { sign: "−", label: "removed", tone: "bad" };
  return { sign: "~", label: "changed", tone: "accent" };
}

/** Fields with their values before and after. */
export function Changes({ changes }: { changes: readonly (Difference & { note?: ReactNode })[] }) {
  return (
    <ul className={styles.changes}>
      {changes.map((change) => {
        const { field, before, after, note } = change;
        const { sign, label, tone } = signOf(change);
        return (
          <li key={`${field} ${before} ${after}`}>
            <b data-tone={tone} role="img" aria-label={label}>
              {sign}
            </b>
            <code>{field}</code>
            <span>
              {before !== undefined && <del data-tone="bad">{before || '""'}</del>}
              {before !== undefined && after !== undefined && "→"}
              {after !== undefined && <ins data-tone="good">{after || '""'}</ins>}
              {note}
            </span>
          </li>
        );
      })}
    </ul>
  );
}
