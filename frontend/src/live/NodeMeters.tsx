import { Box, Text } from "@mantine/core";
import { Fragment } from "react";
import { Meter } from "../ui/Meter";
import { type ClusterNode, type Usage, usedOf } from "./model";
import { labelOf, resourcesOf, shownResources, showPart, type Units } from "./resources";

interface Props {
  node: ClusterNode;
  units: Units;
  usage: Usage;
  /** Include disk, cores, ports and the network. */
  all?: boolean;
}

const GRID = {
  gridTemplateColumns: "fit-content(35%) 1fr auto",
  gap: "5px 10px",
  alignItems: "center",
};

export function NodeMeters({ node, units, usage, all }: Props) {
  return (
    <Box display="grid" style={GRID}>
      {(all ? resourcesOf([node]) : shownResources(node)).map((name) => {
        const total = node.capacity[name] ?? 0;
        const booked = node.booked[name] ?? 0;
        const used = usedOf(node, name, usage);
        return (
          <Fragment key={name}>
            <Text span size="xs" c="dimmed" truncate>
              {labelOf(name)}
            </Text>
            <Meter bare label={labelOf(name)} total={total} booked={booked} used={used} />
            <Text span size="xs" ta="right">
              {showPart(name, booked, total, units)}
            </Text>
          </Fragment>
        );
      })}
    </Box>
  );
}
