import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import styles from "./ui.module.css";

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad";

interface Props {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Tag({ tone = "neutral", icon: Icon, title, children }: Props) {
  return (
    <span className={styles.tag} data-tone={tone} title={title}>
      {Icon && <Icon size={12} strokeWidth={2.4} />}
      {children}
    </span>
  );
}
