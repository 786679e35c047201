import { SimpleGrid, Stack, Tabs, TagsInput } from "@mantine/core";
import { ResourceFields } from "../../resources/ResourceFields";
import { EditableList } from "../../ui/EditableList";
import { Field, InlineField } from "../../ui/Field";
import { Hint } from "../../ui/Page";
import { PairList } from "../../ui/PairList";
import type { DeviceRow, Draft } from "./draft";

const BLANK_DEVICE: DeviceRow = { name: "", count: "1", memory: "", rest: {} };

interface Props {
  base: Draft;
  draft: Draft;
  /** For many nodes the form starts blank, and what is left blank stays as it is. */
  many?: boolean;
  onChange(draft: Draft): void;
}

export function NodeFields({ base, draft, many, onChange }: Props) {
  const bind = <Name extends keyof Draft>(name: Name) => ({
    value: draft[name],
    onChange: (value: Draft[Name]) => onChange({ ...draft, [name]: value }),
  });
  const list = <Name extends keyof Draft>(name: Name) => ({
    rows: draft[name],
    onChange: bind(name).onChange,
  });
  const removal = (name: keyof Draft["removed"]) =>
    many && (
      <TagsInput
        label="Remove from every node"
        placeholder="Type a name, then Enter"
        value={draft.removed[name]}
        onChange={(names) => onChange({ ...draft, removed: { ...draft.removed, [name]: names } })}
      />
    );
  const placeholder = many ? "unchanged" : undefined;
  const tabs = {
    Resources: (
      <>
        <ResourceFields loaded={base.resources} {...list("resources")} />
        {removal("resources")}
      </>
    ),
    Devices: (
      <>
        {many && <Hint>Devices listed here replace all of each node's devices.</Hint>}
        <EditableList<DeviceRow>
          noun="device"
          blank={BLANK_DEVICE}
          nameOf={({ name }) => name}
          {...list("devices")}
        >
          {deviceFields}
        </EditableList>
      </>
    ),
    Meta: (
      <>
        <PairList noun="meta key" {...list("meta")} />
        {removal("meta")}
      </>
    ),
    Attributes: (
      <>
        <PairList noun="attribute" {...list("attributes")} />
        {removal("attributes")}
      </>
    ),
    Mesos: (
      <>
        <Hint>Paste a Mesos agent's flags. They are laid over the rest of this form.</Hint>
        <Field
          label="--resources"
          placeholder="mem:2048;cpus:2;ports:[1000-2000]"
          {...bind("mesosResources")}
        />
        <Field label="--attributes" placeholder="rack:r2;lib:hadoop" {...bind("mesosAttributes")} />
      </>
    ),
  };
  return (
    <>
      <SimpleGrid cols={3} spacing={6}>
        <Field label="Datacenter" placeholder={placeholder} {...bind("datacenter")} />
        <Field label="Pool" placeholder={placeholder} {...bind("pool")} />
        <Field label="Class" placeholder={placeholder} {...bind("nodeClass")} />
      </SimpleGrid>
      <Tabs defaultValue="Resources">
        <Tabs.List>
          {Object.keys(tabs).map((name) => (
            <Tabs.Tab key={name} value={name} px={{ base: 6, xs: "sm" }}>
              {name}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {Object.entries(tabs).map(([name, fields]) => (
          <Tabs.Panel key={name} value={name} pt="sm">
            <Stack gap="xs">{fields}</Stack>
          </Tabs.Panel>
        ))}
      </Tabs>
    </>
  );
}

function deviceFields(row: DeviceRow, change: (part: Partial<DeviceRow>) => void) {
  return (
    <>
      <Field
        aria-label="Device"
        placeholder="vendor/type/model"
        flex="2 1 220px"
        value={row.name}
        onChange={(name) => change({ name })}
      />
      <InlineField
        name="Count"
        inputMode="numeric"
        value={row.count}
        onChange={(count) => change({ count })}
      />
      <InlineField
        name="Memory"
        placeholder="of each"
        value={row.memory}
        onChange={(memory) => change({ memory })}
      />
    </>
  );
}
