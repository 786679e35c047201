import type { ReactNode } from "react";
import { Hint } from "./Page";
import styles from "./ui.module.css";

/** A row of headline figures. */
export function Figures({ children }: { children: ReactNode }) {
  return <div className={styles.figures}>{children}</div>;
}

interface Props {
  title: string;
  value: ReactNode;
  /** A few words after the value. */
  beside?: ReactNode;
  wide?: boolean;
  children?: ReactNode;
}

export function Figure({ title, value, beside, wide, children }: Props) {
  return (
    <section className={styles.figure} aria-label={title} data-wide={wide}>
      <h2>{title}</h2>
      <div>
        <strong>{value}</strong> <Hint>{beside}</Hint>
      </div>
      {children}
    </section>
  );
}
