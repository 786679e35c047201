import { Fragment, type ReactNode } from "react";
import styles from "./ui.module.css";

/** Names and values in two columns. Empty values are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  const facts = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl className={styles.facts}>
      {facts.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
