/** The scheduler's settings, as the fields of a form and back. */

import type { Schemas } from "../api/client";
import { type Keyed, keyed } from "../ui/EditableList";

type Spec = Schemas["SchedulerSpec"];

export interface Override extends Readonly<Schemas["Policy"]> {
  name: string;
}

export interface SchedulerDraft extends Pick<Spec, "algorithm" | "preemption"> {
  pools: Keyed<Override>[];
  classes: Keyed<Override>[];
}

export const ALGORITHMS: Record<Schemas["Algorithm"], { label: string; picks: string }> = {
  binpack: {
    label: "Pack",
    picks: "The node left least fragmented. It keeps whole nodes and GPUs free for large jobs.",
  },
  spread: { label: "Spread", picks: "The least booked node, over all jobs." },
  least_instances: {
    label: "Least instances",
    picks: "The node that runs the fewest instances of the same group.",
  },
};

export function draftOf(spec: Spec): SchedulerDraft {
  const rows = (policies: Spec["pools"]) =>
    Object.entries(policies).map(([name, policy]) => keyed({ name, ...policy }));
  return { ...spec, pools: rows(spec.pools), classes: rows(spec.classes) };
}

export function specOf(draft: SchedulerDraft): Spec {
  const policies = (rows: Override[]) =>
    Object.fromEntries(
      rows.map(({ name, algorithm, preemption }) => [name.trim(), { algorithm, preemption }]),
    );
  return { ...draft, pools: policies(draft.pools), classes: policies(draft.classes) };
}
