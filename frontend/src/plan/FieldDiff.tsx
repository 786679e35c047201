import { RotateCw } from "lucide-react";
import type { Schemas } from "../api/client";
import { Changes } from "../ui/Changes";
import { Tag } from "../ui/Tag";
import styles from "./plan.module.css";

type FieldChange = Schemas["FieldChange"];

function scopeOf({ group, task }: FieldChange): string {
  if (task) return `Group ${group}, task ${task}`;
  return group ? `Group ${group}` : "Job";
}

const RESTART = (
  <Tag tone="warn" icon={RotateCw}>
    forces restart
  </Tag>
);

/** What differs between two versions of a job, by group and task. */
export function FieldDiff({ diff }: { diff: readonly FieldChange[] }) {
  return [...Map.groupBy(diff, scopeOf)].map(([scope, changes]) => (
    <div key={scope} className={styles.scope}>
      <strong>{scope}</strong>
      <Changes
        changes={changes.map(({ field, old, new: next, restarts }) => ({
          field,
          before: old ?? undefined,
          after: next ?? undefined,
          note: restarts && RESTART,
        }))}
      />
    </div>
  ));
}
