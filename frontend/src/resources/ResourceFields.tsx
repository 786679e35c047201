import { Box, Checkbox, Group, NativeSelect, TagsInput, Text } from "@mantine/core";
import { isBuiltIn, labelOf } from "../live/resources";
import { EditableList, type Keyed } from "../ui/EditableList";
import { Field, InlineField } from "../ui/Field";
import { PairList } from "../ui/PairList";
import { BLANK_RESOURCE, type ResourceRow, TYPE_LABELS } from "./declarations";

const TYPES = Object.entries(TYPE_LABELS).map(([value, label]) => ({ value, label }));

interface Props {
  rows: readonly Keyed<ResourceRow>[];
  /** The rows as they were loaded. The built-in ones among them cannot be renamed or removed. */
  loaded: readonly Keyed<ResourceRow>[];
  onChange(rows: Keyed<ResourceRow>[]): void;
}

/** Declares resources of every kind, for a node or for the cluster. */
export function ResourceFields({ rows, loaded, onChange }: Props) {
  const fixed = ({ key }: Keyed<ResourceRow>) =>
    loaded.some((row) => row.key === key && isBuiltIn(row.name));
  return (
    <EditableList<ResourceRow>
      noun="resource"
      rows={rows}
      blank={BLANK_RESOURCE}
      nameOf={({ name }) => name}
      fixed={fixed}
      onChange={onChange}
    >
      {(row, change) => (
        <>
          {fixed(row) ? (
            <Text size="sm" w={266} lh="30px" pl={11}>
              {labelOf(row.name)}
            </Text>
          ) : (
            <>
              {" "}
              <Field
                aria-label="Name"
                placeholder="name"
                w={130}
                value={row.name}
                onChange={(name) => change({ name })}
              />
              <NativeSelect
                aria-label="Kind"
                w={130}
                data={TYPES}
                value={row.type}
                onChange={(event) =>
                  change({ type: event.currentTarget.value as ResourceRow["type"] })
                }
              />
            </>
          )}
          <Group gap={6} flex="1 1 260px">
            <KindFields row={row} change={change} />
          </Group>
        </>
      )}
    </EditableList>
  );
}

function KindFields({
  row,
  change,
}: {
  row: ResourceRow;
  change(part: Partial<ResourceRow>): void;
}) {
  const text = (
    field: "amount" | "spans" | "reserved" | "automatic",
    name: string,
    example = "",
  ) => (
    <InlineField
      name={name}
      placeholder={example}
      value={row[field]}
      onChange={(value) => change({ [field]: value })}
    />
  );
  switch (row.type) {
    case "scalar":
      return (
        <>
          {text("amount", "Amount", "4, or 25 Gbps")}
          {text("reserved", "Reserved")}
        </>
      );
    case "range":
    case "ip-range":
      return (
        <>
          {text("spans", "Values", row.type === "range" ? "1-4, 9" : "10.0.0.5-10.0.0.20")}
          {text("reserved", "Reserved")}
          {row.name.startsWith("ports") && text("automatic", "Dynamic")}
        </>
      );
    case "set":
      return (
        <>
          <TagsInput
            aria-label="Items"
            placeholder="Type an item, then Enter"
            flex="1 1 200px"
            splitChars={["\n"]}
            allowDuplicates // The kit would drop one that differs only in case. The server checks.
            value={row.members}
            onChange={(members) => change({ members })}
          />
          <Checkbox
            label="Secret"
            checked={row.secret}
            onChange={(event) => change({ secret: event.currentTarget.checked })}
          />
        </>
      );
    case "enum":
      return (
        <Box flex={1}>
          <PairList noun="option" rows={row.options} onChange={(options) => change({ options })} />
        </Box>
      );
  }
}
