import { decimal, words } from "../ui/format";

/** What each of the engine's terms counts against a node. */
const LABELS: Record<string, string> = {
  instances: "Instances here",
  spread: "Uneven spread",
  affinity: "Preferences missed",
  booked: "Already booked",
  fit: "Room left over",
  siblings: "Copies together",
  "unused cards": "GPUs not needed",
  "unused resources": "Extras not needed",
  gap: "GPU share wasted",
  stranded: "GPUs left unusable",
  "multi-GPU room": "Multi-GPU room lost",
  model: "Scarce GPU taken",
  emptiness: "Emptier node used",
};

/** Labels and values, the heaviest first. Terms that count for nothing are left out. */
export const termsOf = (score: Record<string, number>) =>
  Object.entries(score)
    .filter(([, value]) => Math.abs(value) >= 0.0005)
    .toSorted(([, a], [, b]) => Math.abs(b) - Math.abs(a))
    .map(([term, value]) => [LABELS[term] ?? words(term), decimal(value)] as const);
