import { Blocks, LayoutGrid, type LucideIcon, Server, Settings } from "lucide-react";

export interface Section {
  label: string;
  to: string;
  icon: LucideIcon;
  /** Typing "g" and then this goes there. */
  key: string;
}

/** The navigation and the command palette both list these. */
export const SECTIONS: Section[] = [
  { label: "Map", to: "/", icon: LayoutGrid, key: "m" },
  { label: "Nodes", to: "/nodes", icon: Server, key: "n" },
  { label: "Resources", to: "/resources", icon: Blocks, key: "r" },
  { label: "Settings", to: "/settings", icon: Settings, key: "s" },
];
