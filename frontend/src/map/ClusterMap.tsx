import { ActionIcon, useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { useVirtualizer } from "@tanstack/react-virtual";
import { Maximize, Minus, Plus } from "lucide-react";
import { type KeyboardEvent, useEffect, useId, useMemo, useState } from "react";
import { type ClusterNode, NO_USAGE, type Usage } from "../live/model";
import type { Units } from "../live/resources";
import { SANS } from "../theme/theme";
import { Band } from "./Band";
import type { Colouring, Emphasis } from "./colouring";
import { groupNodes } from "./grouping";
import { BAND_HEIGHT, type Box, fittingLevel, layOut, type Tile, tileBeyond } from "./layout";
import { LEVELS, type Level } from "./levels";
import styles from "./map.module.css";
import { describe, NodeTip } from "./NodeTip";
import { readPalette } from "./paint/palette";
import { usePointer } from "./usePointer";
import { useZoom } from "./useZoom";

const BY_JOB: Colouring = { by: "job" };

interface Props {
  nodes: readonly ClusterNode[];
  units: Units;
  usage?: Usage;
  groupBy?: string;
  colouring?: Colouring;
  /** Keep its identity stable: a new one repaints the map. */
  emphasis?: Emphasis;
  selected?: string;
  /** Called with "" when the selection is cleared. */
  onSelect?(name: string): void;
}

/** Nodes and their allocations on a canvas. It fills its parent, which must have a height. */
export function ClusterMap(props: Props) {
  const { nodes, units, emphasis, selected, onSelect } = props;
  const { usage = NO_USAGE, groupBy = "datacenter", colouring = BY_JOB } = props;
  const [viewport, setViewport] = useState<HTMLDivElement | null>(null);
  const { ref: frame, width: frameWidth, height } = useElementSize();
  const width = frameWidth && (viewport?.clientWidth ?? 0);

  const groups = useMemo(() => groupNodes(nodes, groupBy), [nodes, groupBy]);
  // A panel that opens beside the selected node narrows the map, and must not change its detail.
  const [room, setRoom] = useState(0);
  if (room !== width && (!selected || !room)) setRoom(width);
  const fitting = useMemo(() => fittingLevel(groups, room, height), [groups, room, height]);
  const [chosen, setChosen] = useState<number>();
  const level = chosen ?? fitting;
  const layout = useMemo(
    () => layOut(groups, LEVELS[level] as Level, width),
    [groups, level, width],
  );

  const palette = usePalette();
  const scene = useMemo(
    () => ({ palette, colouring, usage, units, emphasis }),
    [palette, colouring, usage, units, emphasis],
  );
  const bands = useVirtualizer({
    count: width ? layout.bands.length : 0,
    getScrollElement: () => viewport,
    estimateSize: () => BAND_HEIGHT,
    overscan: 1,
  });

  const current = useMemo(
    () => (selected ? layout.tiles.find(({ node }) => node.name === selected) : undefined),
    [layout, selected],
  );
  const { hovered, handlers } = usePointer(layout, (tile) => onSelect?.(tile?.node.name ?? ""));
  const zoom = useZoom(viewport, layout, hovered ?? current, (step) =>
    setChosen(Math.max(0, Math.min(LEVELS.length - 1, level + step))),
  );

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { tiles } = layout;
    const go = (tile?: Tile) => tile && onSelect?.(tile.node.name);
    const along = (step: number) => go(tiles[current ? tiles.indexOf(current) + step : 0]);
    const across = (step: 1 | -1) => go(current ? tileBeyond(layout, current, step) : tiles[0]);
    const actions: Record<string, () => void> = {
      ArrowRight: () => along(1),
      ArrowLeft: () => along(-1),
      ArrowDown: () => across(1),
      ArrowUp: () => across(-1),
      Home: () => go(tiles[0]),
      End: () => go(tiles.at(-1)),
      Escape: () => onSelect?.(""),
      "+": () => zoom(1),
      "=": () => zoom(1),
      "-": () => zoom(-1),
      "0": () => setChosen(undefined),
    };
    if (event.key in actions) event.preventDefault();
    actions[event.key]?.();
  }

  const optionId = useId();
  return (
    <div ref={frame} className={styles.frame}>
      <div
        ref={setViewport}
        className={styles.viewport}
        role="application"
        aria-label="Cluster map"
        aria-description="Arrow keys select a node. Plus and minus change the detail."
        aria-activedescendant={current && `${optionId}-${layout.tiles.indexOf(current)}`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it is operated with the arrow keys
        tabIndex={0}
        onKeyDown={onKeyDown}
        {...handlers}
      >
        <div className={styles.sheet} style={{ height: layout.height }} data-pointing={!!hovered}>
          {bands.getVirtualItems().map(({ index }) => (
            <Band key={index} index={index} layout={layout} scene={scene} />
          ))}
          {hovered && <div className={styles.ring} style={around(hovered)} />}
          {current && (
            <div
              key={`${selected} ${width}`}
              ref={reveal}
              id={`${optionId}-${layout.tiles.indexOf(current)}`}
              className={styles.ring}
              style={around(current)}
              role="img"
              aria-label={describe(current.node)}
              data-selected
            />
          )}
        </div>
      </div>
      {hovered && viewport && (
        <NodeTip tile={hovered} viewport={viewport} units={units} usage={usage} />
      )}
      <ActionIcon.Group className={styles.zoom}>
        <ActionIcon aria-label="Less detail" variant="default" onClick={() => zoom(-1)}>
          <Minus size={14} />
        </ActionIcon>
        <ActionIcon aria-label="Fit the map" variant="default" onClick={() => setChosen(undefined)}>
          <Maximize size={13} />
        </ActionIcon>
        <ActionIcon aria-label="More detail" variant="default" onClick={() => zoom(1)}>
          <Plus size={14} />
        </ActionIcon>
      </ActionIcon.Group>
    </div>
  );
}

const around = ({ x, y, width, height }: Box) => ({
  left: x,
  top: y,
  width,
  height,
  borderRadius: Math.min(7, height / 12),
});

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

/** The theme's colours. They are read again, which repaints, once the font has arrived. */
function usePalette() {
  const scheme = useComputedColorScheme();
  const [palette, setPalette] = useState(readPalette);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the tokens change with the scheme
  useEffect(() => {
    document.fonts.load(`11px ${SANS}`).finally(() => setPalette(readPalette()));
  }, [scheme]);
  return palette;
}
