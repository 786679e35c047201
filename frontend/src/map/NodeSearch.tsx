import { ActionIcon, Popover } from "@mantine/core";
import { CircleHelp } from "lucide-react";
import { Facts } from "../ui/Facts";
import { SearchInput } from "../ui/SearchInput";
import { SEARCH_HELP } from "./search";

export function NodeSearch(props: { value: string; onChange(value: string): void }) {
  return (
    <>
      <SearchInput label="Search nodes, jobs and GPUs" {...props} />
      <Popover position="bottom-start" shadow="md">
        <Popover.Target>
          <ActionIcon aria-label="How to search">
            <CircleHelp size={15} />
          </ActionIcon>
        </Popover.Target>
        <Popover.Dropdown fz="xs">
          <Facts of={SEARCH_HELP} />
        </Popover.Dropdown>
      </Popover>
    </>
  );
}
