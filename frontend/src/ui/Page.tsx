import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Link } from "react-router";
import styles from "./ui.module.css";

interface PageProps {
  title: string;
  parent?: { label: string; to: string };
  /** Tags or a few words beside the title. */
  beside?: ReactNode;
  actions?: ReactNode;
  /** Take the window's full width and height, and let a child scroll. */
  fill?: boolean;
  children: ReactNode;
}

export function Page({ title, parent, beside, actions, fill, children }: PageProps) {
  useDocumentTitle(`${title} · Bayplan`);
  return (
    <div className={styles.page} data-fill={fill || undefined}>
      <div className={styles.heading}>
        {parent && (
          <Link className={styles.parent} to={parent.to}>
            {parent.label}
          </Link>
        )}
        <h1>{title}</h1>
        {beside}
        {actions && <div className={styles.actions}>{actions}</div>}
      </div>
      {children}
    </div>
  );
}

interface PanelProps {
  title?: string;
  hint?: ReactNode;
  actions?: ReactNode;
  /** No padding, for a table or a map. */
  flush?: boolean;
  className?: string;
  children: ReactNode;
}

export function Panel({ title, hint, actions, flush, className = "", children }: PanelProps) {
  return (
    <section className={`${styles.panel} ${className}`} aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          {hint && <Hint>{hint}</Hint>}
          {actions && <div className={styles.actions}>{actions}</div>}
        </header>
      )}
      {flush ? children : <div className={styles.padded}>{children}</div>}
    </section>
  );
}

export function Hint({ children }: { children: ReactNode }) {
  return <span className={styles.hint}>{children}</span>;
}
