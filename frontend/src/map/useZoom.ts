import { useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import type { Layout, Tile } from "./layout";

const WHEEL_PER_STEP = 60;

/**
 * Returns a function that changes the level of detail, and does the same on a pinch or
 * Ctrl and the wheel. The tile in `focus`, or else the first in view, stays where it is.
 */
export function useZoom(
  viewport: HTMLElement | null,
  layout: Layout,
  focus: Tile | undefined,
  changeLevel: (step: number) => void,
) {
  const anchor = useRef<{ name: string; offset: number }>(undefined);

  function zoom(step: number) {
    if (!viewport) return;
    const { scrollTop, clientHeight } = viewport;
    const inView = ({ y }: Tile) => y >= scrollTop && y < scrollTop + clientHeight;
    const tile = focus && inView(focus) ? focus : layout.tiles.find(inView);
    anchor.current = tile && { name: tile.node.name, offset: tile.y - scrollTop };
    changeLevel(step);
  }

  useLayoutEffect(() => {
    const kept = anchor.current;
    anchor.current = undefined;
    const tile = kept && layout.tiles.find(({ node }) => node.name === kept.name);
    if (tile) viewport?.scrollTo({ top: tile.y - kept.offset });
  }, [layout, viewport]);

  const onStep = useEffectEvent(zoom);
  useEffect(() => {
    let turned = 0;
    function onWheel(event: WheelEvent) {
      if (!event.ctrlKey) return;
      event.preventDefault();
      turned -= event.deltaY;
      if (Math.abs(turned) < WHEEL_PER_STEP) return;
      onStep(Math.sign(turned));
      turned = 0;
    }
    // React's own wheel listener is passive, and so cannot keep the whole page from zooming.
    viewport?.addEventListener("wheel", onWheel, { passive: false });
    return () => viewport?.removeEventListener("wheel", onWheel);
  }, [viewport]);

  return zoom;
}
