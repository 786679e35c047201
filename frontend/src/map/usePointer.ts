import { type MouseEvent, type PointerEvent, useRef, useState } from "react";
import { type Layout, type Tile, tileAt } from "./layout";

const DRAG_THRESHOLD = 4;

function positionOf({ currentTarget, clientX, clientY }: MouseEvent) {
  const { left, top } = currentTarget.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top + currentTarget.scrollTop };
}

/** Hover, click and drag-to-pan on the map's viewport. Touch pans it without our help. */
export function usePointer(layout: Layout, onClick: (tile?: Tile) => void) {
  const [point, setPoint] = useState<{ x: number; y: number }>();
  const drag = useRef<{ clientY: number; scrollTop: number; moved: boolean }>(undefined);
  const hovered = point && tileAt(layout, point.x, point.y);
  const leave = () => setPoint(undefined);

  const handlers = {
    onPointerDown({ clientY, currentTarget, target }: PointerEvent) {
      const onScrollbar = target === currentTarget;
      drag.current = onScrollbar
        ? undefined
        : { clientY, scrollTop: currentTarget.scrollTop, moved: false };
    },
    onPointerMove(event: PointerEvent) {
      if (event.pointerType !== "mouse") return;
      if (event.buttons === 1 && drag.current) {
        const distance = event.clientY - drag.current.clientY;
        drag.current.moved ||= Math.abs(distance) > DRAG_THRESHOLD;
        if (!drag.current.moved) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        event.currentTarget.scrollTop = drag.current.scrollTop - distance;
        return;
      }
      const { x, y } = positionOf(event);
      if (tileAt(layout, x, y) !== hovered) setPoint({ x, y });
    },
    onClick(event: MouseEvent) {
      const { x, y } = positionOf(event);
      if (!drag.current?.moved) onClick(tileAt(layout, x, y));
    },
    onPointerLeave: leave,
    onScroll: leave,
  };
  return { hovered, handlers };
}
