import { Anchor } from "@mantine/core";
import { NodeLink } from "../app/links";

export interface SelectsNode {
  onSelectNode?(name: string): void;
}

export function NodeName({ name, onSelectNode }: SelectsNode & { name: string }) {
  if (!onSelectNode) return <NodeLink name={name} />;
  return (
    <Anchor component="button" type="button" inherit onClick={() => onSelectNode(name)}>
      {name}
    </Anchor>
  );
}
