import { CloseButton, Group } from "@mantine/core";
import type { ReactNode } from "react";
import styles from "../map/map.module.css";

/** What a page has to say about the node that is selected on its map. */
export function NodeAside(props: { title: ReactNode; onClose(): void; children: ReactNode }) {
  return (
    <aside className={styles.inspector} aria-label="Selected node">
      <Group gap="xs" wrap="nowrap">
        <h2>{props.title}</h2>
        <CloseButton ml="auto" aria-label="Clear the selection" onClick={props.onClose} />
      </Group>
      {props.children}
    </aside>
  );
}
