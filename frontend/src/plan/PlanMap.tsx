import { Checkbox, SegmentedControl, Select } from "@mantine/core";
import { MapPinOff } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import type { ClusterNode } from "../live/model";
import type { Units } from "../live/resources";
import { ClusterMap } from "../map/ClusterMap";
import styles from "../map/map.module.css";
import { isChanged } from "../map/overlay";
import { Empty } from "../ui/states";

/** In a larger cluster, a few changed nodes would be lost among the rest. */
export const MOST_NODES_IN_FULL = 120;

interface Props {
  /** The cluster at each moment that can be shown, by the moment's name. "After" comes up first. */
  sides: Record<string, () => readonly ClusterNode[]>;
  units: Units;
  selected: string;
  onSelect(name: string): void;
  actions?: ReactNode;
  /** Shown beside the map. */
  children?: ReactNode;
}

/** The map with a change laid over it. Keep the identity of `sides` stable. */
export function PlanMap({ sides, units, selected, onSelect, actions, children }: Props) {
  const [picked, setSide] = useState("After");
  const side = picked in sides ? picked : "After";
  const all = useMemo(() => sides[side]?.() ?? [], [sides, side]);
  const changed = useMemo(() => all.filter(({ change }) => change), [all]);
  const names = useMemo(() => all.map(({ name }) => name), [all]);
  const [wish, setWish] = useState<boolean>();
  const narrowed = wish ?? (all.length > MOST_NODES_IN_FULL && changed.length > 0);
  const nodes = narrowed ? changed : all;
  return (
    <>
      <div className={styles.toolbar}>
        <SegmentedControl
          aria-label="Moment"
          data={Object.keys(sides)}
          value={side}
          onChange={setSide}
        />
        <Checkbox
          label="Changed nodes only"
          checked={narrowed}
          onChange={(event) => setWish(event.currentTarget.checked)}
        />
        <div className={styles.choices}>
          <Select
            aria-label="Select a node"
            placeholder="Select a node"
            w={150}
            searchable
            limit={30}
            data={names}
            value={selected || null}
            onChange={(name) => onSelect(name ?? "")}
          />
          {actions}
        </div>
      </div>
      <div className={styles.stage}>
        {nodes.length > 0 ? (
          <ClusterMap
            nodes={nodes}
            units={units}
            emphasis={isChanged}
            selected={selected}
            onSelect={onSelect}
          />
        ) : (
          <Empty icon={MapPinOff} title={narrowed ? "No node changes" : "There are no nodes"} />
        )}
        {children}
      </div>
    </>
  );
}
