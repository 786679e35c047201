import { ActionIcon, Button, Group, Stack } from "@mantine/core";
import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";

let lastKey = 0;

/** A row's key stays the same while its fields are typed in. */
export type Keyed<Row> = Row & { key: number };
export const keyed = <Row,>(row: Row): Keyed<Row> => ({ ...row, key: ++lastKey });

interface Props<Row> {
  noun: string;
  rows: readonly Keyed<Row>[];
  blank: Row;
  nameOf(row: Row): string;
  /** Rows that cannot be removed. */
  fixed?(row: Keyed<Row>): boolean;
  onChange(rows: Keyed<Row>[]): void;
  children(row: Keyed<Row>, change: (part: Partial<Row>) => void): ReactNode;
}

/** Rows of fields that can be added to and removed from. */
export function EditableList<Row>(props: Props<Row>) {
  const { noun, rows, blank, nameOf, fixed, onChange, children } = props;
  return (
    <Stack gap={6}>
      {rows.map((row) => {
        const name = nameOf(row) || `new ${noun}`;
        const change = (part: Partial<Row>) =>
          onChange(rows.map((each) => (each === row ? { ...row, ...part } : each)));
        return (
          <Group key={row.key} gap={6} wrap="nowrap" align="start" role="group" aria-label={name}>
            <Group gap={6} flex={1} miw={0} align="start">
              {children(row, change)}
            </Group>
            <ActionIcon
              size={30}
              aria-label={`Remove ${name}`}
              style={{ visibility: fixed?.(row) ? "hidden" : undefined }}
              onClick={() => onChange(rows.filter((each) => each !== row))}
            >
              <X size={14} />
            </ActionIcon>
          </Group>
        );
      })}
      <div>
        <Button
          variant="default"
          leftSection={<Plus size={14} />}
          onClick={() => onChange([...rows, keyed(blank)])}
        >
          Add {noun}
        </Button>
      </div>
    </Stack>
  );
}
