import { Table } from "@mantine/core";
import { Pencil } from "lucide-react";
import type { Schemas } from "../api/client";
import { showDeclaration } from "../resources/declarations";
import { Panel } from "../ui/Page";
import { Tag } from "../ui/Tag";

type Form = Schemas["NodeForm"];

function settingsOf(form: Form): Map<string, string> {
  const named = (prefix: string, values?: Record<string, string> | null) =>
    Object.entries(values ?? {}).map(([name, value]) => [prefix + name, value] as const);
  const devices = [...Map.groupBy(form.devices ?? [], ({ name }) => name)].map(([name, groups]) => {
    const sizes = groups.map(({ count, ids, memory }) =>
      [count ?? ids?.length ?? 1, memory].filter(Boolean).join(" × "),
    );
    return [name, sizes.join(", ")] as const;
  });
  return new Map([
    ["datacenter", form.datacenter ?? ""],
    ["pool", form.pool ?? ""],
    ["class", form.node_class ?? ""],
    ...Object.entries(form.resources ?? {}).map(
      ([name, each]) => [name, showDeclaration(each)] as const,
    ),
    ...devices,
    ...named("meta.", form.meta),
    ...named("attr.", form.attributes),
  ]);
}

/** What is in effect and, beside each value that an admin has edited, what was detected. */
export function Configuration({ node }: { node: Schemas["NodeDetail"] }) {
  const [current, detected] = [settingsOf(node.current), settingsOf(node.detected)];
  const names = [...new Set([...current.keys(), ...detected.keys()])];
  const isEdited = (name: string) => current.get(name) !== detected.get(name);
  const anyEdited = names.some(isEdited);
  return (
    <Panel title="Configuration" hint={anyEdited && "Edits survive a restart of the agent"} flush>
      <Table layout="fixed" verticalSpacing={5} style={{ overflowWrap: "anywhere" }}>
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Setting</Table.Th>
            <Table.Th>In effect</Table.Th>
            {anyEdited && <Table.Th>Detected</Table.Th>}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {names.map((name) => (
            <Table.Tr key={name}>
              <Table.Td>
                <code>{name}</code>
              </Table.Td>
              <Table.Td>
                {current.get(name)}{" "}
                {isEdited(name) && (
                  <Tag tone="accent" icon={Pencil}>
                    {current.has(name) ? "edited" : "removed"}
                  </Tag>
                )}
              </Table.Td>
              {anyEdited && (
                <Table.Td c="dimmed">
                  {isEdited(name) && (detected.get(name) || "nothing")}
                </Table.Td>
              )}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Panel>
  );
}
