import { Group, Progress, Stack, Text } from "@mantine/core";
import { X } from "lucide-react";
import { type Card, type ClusterNode, fractionOfCard, nameOf } from "../live/model";
import { jobColour } from "../theme/jobColour";
import { briefIds, mib } from "../ui/format";
import { Hint } from "../ui/Page";
import { Tag } from "../ui/Tag";

/** Each of a node's devices, with who holds how much of it. */
export function CardList({ node }: { node: ClusterNode }) {
  return (
    <Stack gap={10}>
      {node.cards.map((card) => (
        <CardRow key={card.id} node={node} card={card} />
      ))}
    </Stack>
  );
}

export function sharesOf(node: ClusterNode, card: Card) {
  return node.allocations.flatMap((allocation) =>
    allocation.cards
      .filter((share) => share.card === card.id)
      .map((share) => ({ allocation, share })),
  );
}

function CardRow({ node, card }: { node: ClusterNode; card: Card }) {
  const shares = sharesOf(node, card);
  const holders = shares.map(({ allocation, share }) =>
    share.whole ? nameOf(allocation) : `${nameOf(allocation)} (${mib(share.memoryMib)})`,
  );
  return (
    <div>
      <Group gap={8} wrap="nowrap">
        <Text span size="xs" style={{ whiteSpace: "nowrap" }}>
          {card.model}
          {card.memoryMib > 0 && `, ${mib(card.memoryMib)}`}
        </Text>
        {!card.healthy && (
          <Tag tone="bad" icon={X}>
            Unhealthy
          </Tag>
        )}
        <Text span size="xs" c="dimmed" ml="auto" truncate title={card.id}>
          {briefIds(card.id)}
        </Text>
      </Group>
      <Progress.Root size={8} radius={2} my={2} bg="var(--track)" style={{ gap: 1 }} aria-hidden>
        {shares.map(({ allocation, share }, position) => (
          <Progress.Section
            // biome-ignore lint/suspicious/noArrayIndexKey: two tasks of one allocation may share a card
            key={`${allocation.id} ${position}`}
            value={100 * fractionOfCard(share, card)}
            color={jobColour(allocation.family)}
          />
        ))}
      </Progress.Root>
      <Hint>{holders.join(", ") || "Free"}</Hint>
    </div>
  );
}
