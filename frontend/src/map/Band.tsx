import { useLayoutEffect, useRef } from "react";
import { count } from "../ui/format";
import { BAND_HEIGHT, type Heading, type Layout } from "./layout";
import styles from "./map.module.css";
import { Brush, type Scene } from "./paint/brush";

interface Props {
  index: number;
  layout: Layout;
  scene: Scene;
}

/** One strip of the map. It is painted when it changes, so panning over it costs no drawing. */
export function Band({ index, layout, scene }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const top = index * BAND_HEIGHT;

  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d", { alpha: false });
    if (!context) return;
    const density = window.devicePixelRatio;
    context.canvas.width = Math.round(layout.width * density);
    context.canvas.height = Math.round(BAND_HEIGHT * density);
    context.setTransform(density, 0, 0, density, 0, -top * density);
    const brush = new Brush(context, scene);
    brush.fill(scene.palette.surface, 0, top, layout.width, BAND_HEIGHT);
    for (const tile of layout.bands[index]?.tiles ?? []) layout.level.paint(brush, tile);
  }, [index, top, layout, scene]);

  return (
    <>
      <canvas
        ref={canvas}
        className={styles.band}
        style={{ top, width: layout.width, height: BAND_HEIGHT }}
      />
      {layout.bands[index]?.headings.map((heading) => (
        <GroupHeading key={heading.group.name} {...heading} />
      ))}
    </>
  );
}

function GroupHeading({ group, x, y, width, height }: Heading) {
  return (
    <div className={styles.heading} style={{ left: x, top: y, width, height }}>
      <strong>{group.name}</strong>
      {count(group.nodes.length, "node")}
    </div>
  );
}
