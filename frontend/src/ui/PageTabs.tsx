import { Stack, Tabs } from "@mantine/core";
import type { ReactNode } from "react";
import { Hint } from "./Page";

export interface Tab {
  value: string;
  label: string;
  /** A count, after the label. */
  figure?: ReactNode;
  content: ReactNode;
}

interface Props {
  tabs: readonly (Tab | false)[];
  /** The first tab stands in for a value that names none. */
  value: string;
  onChange(value: string): void;
}

/** A page's tabs. Only the open one is rendered. */
export function PageTabs({ tabs, value, onChange }: Props) {
  const offered = tabs.filter((tab) => tab !== false);
  const open = offered.find((tab) => tab.value === value) ?? offered[0];
  return (
    <Tabs value={open?.value} onChange={(next) => onChange(next ?? "")} keepMounted={false}>
      <Tabs.List>
        {offered.map(({ value, label, figure }) => (
          <Tabs.Tab key={value} value={value}>
            {label} {figure && <Hint>{figure}</Hint>}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {offered.map(({ value, content }) => (
        <Tabs.Panel key={value} value={value} pt={12}>
          <Stack gap={12}>{content}</Stack>
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}
