import { ActionIcon, Group } from "@mantine/core";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { number } from "./format";
import { Hint } from "./Page";

interface Props {
  offset: number;
  limit: number;
  total: number;
  onChange(offset: number): void;
}

/** Steps through a list that the server pages. It shows nothing when one page holds it all. */
export function Pager({ offset, limit, total, onChange }: Props) {
  if (offset === 0 && total <= limit) return null;
  const end = Math.min(total, offset + limit);
  return (
    <Group gap={4}>
      <Hint>
        {number(Math.min(offset + 1, end))}–{number(end)} of {number(total)}
      </Hint>
      <ActionIcon
        aria-label="Previous page"
        disabled={offset === 0}
        onClick={() => onChange(Math.max(0, offset - limit))}
      >
        <ChevronLeft size={15} />
      </ActionIcon>
      <ActionIcon aria-label="Next page" disabled={end >= total} onClick={() => onChange(end)}>
        <ChevronRight size={15} />
      </ActionIcon>
    </Group>
  );
}
