import { CircleCheck, CircleX, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./Tag";
import styles from "./ui.module.css";

const ICONS: Record<Tone, LucideIcon> = {
  neutral: Info,
  accent: Info,
  good: CircleCheck,
  warn: TriangleAlert,
  bad: CircleX,
};

interface Props {
  tone?: Tone;
  title?: ReactNode;
  /** Shown as a list, or as a sentence when there is one. */
  lines?: readonly string[];
  children?: ReactNode;
}

export function Callout({ tone = "neutral", title, lines = [], children }: Props) {
  const Icon = ICONS[tone];
  return (
    <div className={styles.callout} data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Icon size={15} />
      <div>
        {title && <strong>{title}</strong>}
        {lines.length > 1 ? (
          <ul>
            {[...new Set(lines)].map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        ) : (
          lines[0]
        )}
        {children}
      </div>
    </div>
  );
}
