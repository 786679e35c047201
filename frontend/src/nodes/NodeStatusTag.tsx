import { Ban, Check, LogOut, type LucideIcon, Pause, TriangleAlert, X } from "lucide-react";
import type { Schemas } from "../api/client";
import { words } from "../ui/format";
import { Tag, type Tone } from "../ui/Tag";

type Status = Schemas["NodeStatus"];

const LOOKS: Record<Status, { tone: Tone; icon: LucideIcon; title: string }> = {
  ready: { tone: "good", icon: Check, title: "It takes new work." },
  ineligible: { tone: "warn", icon: Pause, title: "It keeps its work, and takes no more." },
  set_aside: { tone: "warn", icon: Ban, title: "Unrelated jobs kept failing to start here." },
  draining: { tone: "warn", icon: LogOut, title: "Its work is moving to other nodes." },
  lost: { tone: "bad", icon: X, title: "Its agent has gone silent." },
};

export function NodeStatusTag({ status, flagged }: { status: Status; flagged?: boolean }) {
  if (flagged && status === "ready") {
    return (
      <Tag tone="warn" icon={TriangleAlert} title="It reports less than is held.">
        Overbooked
      </Tag>
    );
  }
  return <Tag {...LOOKS[status]}>{words(status)}</Tag>;
}
