import { Button } from "@mantine/core";
import { SearchX, Server } from "lucide-react";
import { useMay, useMe } from "../app/session";
import { Empty } from "../ui/states";
import { AddNodesButton } from "./AddNodes";

export function NoNodes() {
  const how = useMe().sandbox ? "import a cluster file" : "join a machine with one command";
  return (
    <Empty icon={Server} title="There are no nodes yet" action={<AddNodesButton />}>
      {useMay("admin") ? "To begin, " : "An admin can "}
      {how}.
    </Empty>
  );
}

export function NoMatches({ onClear }: { onClear(): void }) {
  const clear = (
    <Button variant="default" onClick={onClear}>
      Clear the search
    </Button>
  );
  return <Empty icon={SearchX} title="No node matches" action={clear} />;
}
