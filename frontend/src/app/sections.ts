import {
  Blocks,
  Box,
  DraftingCompass,
  GitFork,
  LayoutGrid,
  type LucideIcon,
  Server,
  Settings,
} from "lucide-react";
import { useMay } from "./session";

export interface Section {
  label: string;
  to: string;
  icon: LucideIcon;
  /** Typing "g" and then this goes there. */
  key: string;
  /** Viewers could do nothing there. */
  forOperators?: boolean;
}

/** The navigation and the command palette both list these. */
export const SECTIONS: Section[] = [
  { label: "Map", to: "/", icon: LayoutGrid, key: "m" },
  { label: "Planner", to: "/planner", icon: DraftingCompass, key: "p", forOperators: true },
  { label: "Jobs", to: "/jobs", icon: Box, key: "j" },
  { label: "What if", to: "/what-if", icon: GitFork, key: "w" },
  { label: "Nodes", to: "/nodes", icon: Server, key: "n" },
  { label: "Resources", to: "/resources", icon: Blocks, key: "r" },
  { label: "Settings", to: "/settings", icon: Settings, key: "s" },
];

export function useSections(): Section[] {
  const isOperator = useMay("operator");
  return SECTIONS.filter(({ forOperators }) => isOperator || !forOperators);
}
