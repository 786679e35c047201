import { Button, Group } from "@mantine/core";
import { WandSparkles } from "lucide-react";
import { http, type Schemas } from "../../api/client";
import { usePreview } from "../../api/usePreview";
import { Hint } from "../../ui/Page";
import { Refusal } from "../../ui/states";
import type { Draft } from "../draft";

interface Props {
  planned: Draft;
  /** False while the draft has changed since it was planned. */
  current: boolean;
  onTake(suggestion: Schemas["Suggestion"]): void;
}

/** Changes that the server has planned in full and found to fit. */
export function Suggestions({ planned, current, onTake }: Props) {
  const asked = usePreview("suggest", planned, (body, signal) =>
    http.POST("/api/suggest", { body, signal }),
  );
  if (asked.error) return <Refusal error={asked.error} title="Could not look for ways to fit" />;
  const items = asked.data?.items;
  return (
    <Group gap={6} mih={30} role="group" aria-label="Ways to make it fit">
      {!items && <Hint>Looking for ways to make it fit…</Hint>}
      {items?.length === 0 && <Hint>No way to make it fit by asking for less was found.</Hint>}
      {items?.map((suggestion) => (
        <Button
          key={suggestion.text}
          variant="default"
          leftSection={<WandSparkles size={13} />}
          title="Make this change to the job"
          disabled={!current || !asked.current}
          onClick={() => onTake(suggestion)}
        >
          {suggestion.text.replace(/^./, (first) => first.toUpperCase())}
        </Button>
      ))}
    </Group>
  );
}
