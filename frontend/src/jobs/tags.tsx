import { Group } from "@mantine/core";
import {
  CalendarClock,
  Check,
  CircleDashed,
  Hourglass,
  LogOut,
  type LucideIcon,
  Pause,
  Play,
  RefreshCw,
  Square,
  X,
} from "lucide-react";
import type { Schemas } from "../api/client";
import { number, words } from "../ui/format";
import { Hint } from "../ui/Page";
import { Tag, type Tone } from "../ui/Tag";

export type JobStatus = Schemas["JobSummary"]["status"];
type Status = JobStatus | Schemas["AllocationSummary"]["status"] | Schemas["TaskState"];

const LOOKS: Record<Status, { tone: Tone; icon: LucideIcon; title?: string }> = {
  pending: { tone: "accent", icon: CircleDashed },
  waiting: { tone: "warn", icon: Hourglass, title: "Some of it has no place yet." },
  blocked: { tone: "accent", icon: Hourglass, title: "It starts when others have ended." },
  running: { tone: "good", icon: Play },
  scheduled: { tone: "accent", icon: CalendarClock, title: "It runs when it is launched." },
  stopping: { tone: "neutral", icon: LogOut },
  stopped: { tone: "neutral", icon: Square },
  dead: { tone: "neutral", icon: Square },
  complete: { tone: "neutral", icon: Check },
  failed: { tone: "bad", icon: X },
  lost: { tone: "bad", icon: X, title: "Its node has gone silent." },
};

export function StatusTag({ status }: { status: Status }) {
  return <Tag {...LOOKS[status]}>{words(status)}</Tag>;
}

export function AllocationTags({ allocation }: { allocation: Schemas["AllocationSummary"] }) {
  const { phase, status, canary, healthy } = allocation;
  return (
    <Group gap={4} wrap="nowrap">
      <StatusTag status={phase === "stopping" ? phase : status} />
      {canary && <Tag tone="accent">canary</Tag>}
      {healthy === false && phase === "wanted" && <Tag tone="bad">unhealthy</Tag>}
    </Group>
  );
}

const ROLLOUTS: Record<Schemas["RolloutStatus"], { tone: Tone; icon: LucideIcon; says: string }> = {
  running: { tone: "accent", icon: RefreshCw, says: "Rolling out" },
  paused: { tone: "warn", icon: Pause, says: "Rollout paused" },
  successful: { tone: "good", icon: Check, says: "Rolled out" },
  failed: { tone: "bad", icon: X, says: "Rollout failed" },
  cancelled: { tone: "neutral", icon: Square, says: "Rollout cancelled" },
};

/** A first version replaces nothing, so its rollout is news only when it is held up. */
export function needsWatching(
  rollout: Schemas["Rollout"] | null,
  version: number,
): rollout is Schemas["Rollout"] {
  const status = rollout?.status;
  return status === "paused" || status === "failed" || (status === "running" && version > 0);
}

export function RolloutTag({ rollout }: { rollout: Schemas["Rollout"] }) {
  if (rollout.awaits_promotion) {
    return (
      <Tag tone="warn" icon={Hourglass}>
        Awaits promotion
      </Tag>
    );
  }
  const { says, ...look } = ROLLOUTS[rollout.status];
  return (
    <Tag {...look} title={rollout.message}>
      {says}
    </Tag>
  );
}

const COUNTED = ["running", "pending", "blocked", "waiting", "failed", "lost", "complete"];

/** "12 running, 2 waiting". Instances that were stopped are history, and are left out. */
export function Counts({ counts }: { counts: Record<string, number> }) {
  const parts = COUNTED.filter((state) => counts[state]).map(
    (state) => `${number(counts[state] ?? 0)} ${state}`,
  );
  return parts.length > 0 ? parts.join(", ") : <Hint>none</Hint>;
}
