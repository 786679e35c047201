import "uplot/dist/uPlot.min.css";

import { useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import uPlot from "uplot";
import { readPalette } from "../map/paint/palette";
import { SANS } from "../theme/theme";
import styles from "./chart.module.css";

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

interface Props {
  title: string;
  /** Seconds since 1970, in order. */
  times: number[];
  used: (number | null)[];
  booked: number;
  /** The top of the chart, unless use goes higher. */
  total: number;
  show(amount: number): string;
  /** How many seconds before the last sample the chart begins. */
  span?: number;
  height?: number;
}

/** Measured use over time, against a dashed line for what is booked now. */
export function UsageChart({
  title,
  times,
  used,
  booked,
  total,
  show,
  span = 300,
  height = 150,
}: Props) {
  const { ref: frame, width } = useElementSize();
  const ref = useRef<HTMLDivElement>(null);
  const scheme = useComputedColorScheme();
  const chart = useRef<uPlot>(undefined);
  const [pointed, setPointed] = useState<number | null>(null);
  const current = useEffectEvent(() => ({
    booked,
    total,
    show,
    span,
    data: [times, used] as uPlot.AlignedData,
  }));

  // biome-ignore lint/correctness/useExhaustiveDependencies: the palette changes with the scheme
  useEffect(() => {
    if (!ref.current || !width) return;
    const options = optionsOf(current, setPointed);
    const plot = new uPlot({ ...options, width, height }, current().data, ref.current);
    chart.current = plot;
    return () => plot.destroy();
  }, [width, height, scheme]);
  useEffect(() => chart.current?.setData(current().data));

  const reading = used[pointed ?? used.length - 1] ?? null;
  const moment = pointed === null ? undefined : times[pointed];
  return (
    <figure ref={frame} className={styles.chart}>
      <figcaption>
        <strong title={title}>{title}</strong>
        <span data-line="used">
          {reading === null ? "Not measured" : `${show(reading)} used`}
          {moment && ` at ${clock.format(moment * 1000)}`}
        </span>
        <span data-line="booked">{show(booked)} booked now</span>
      </figcaption>
      <div ref={ref} style={{ height }} aria-hidden />
    </figure>
  );
}

function optionsOf(
  current: () => Pick<Props, "booked" | "total" | "show"> & { span: number },
  onPoint: (index: number | null) => void,
): Omit<uPlot.Options, "width" | "height"> {
  const { used, muted, line, text } = readPalette();
  const axis = { stroke: muted, font: `10.5px ${SANS}`, ticks: { show: false }, gap: 4 };

  function drawBooked(plot: uPlot) {
    const { ctx, bbox } = plot;
    const y = Math.round(plot.valToPos(current().booked, "y", true));
    ctx.save();
    ctx.strokeStyle = text;
    ctx.lineWidth = uPlot.pxRatio;
    ctx.setLineDash([4 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
    ctx.beginPath();
    ctx.moveTo(bbox.left, y + 0.5);
    ctx.lineTo(bbox.left + bbox.width, y + 0.5);
    ctx.stroke();
    ctx.restore();
  }

  return {
    legend: { show: false },
    padding: [8, 24, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: "usage" } },
    series: [{}, { stroke: used, fill: `${used}26`, width: 1.5, points: { show: false } }],
    scales: {
      x: {
        range: (_, __, last) => {
          const end = last ?? Date.now() / 1000;
          return [end - current().span, end];
        },
      },
      y: { range: (_, __, most) => [0, Math.max(most ?? 0, current().total, current().booked, 1)] },
    },
    axes: [
      {
        ...axis,
        size: 22,
        space: 64,
        grid: { show: false },
        values: (_, ticks) => ticks.map((tick) => clock.format(tick * 1000)),
      },
      {
        ...axis,
        size: 62,
        grid: { stroke: line, width: 1 },
        splits: (_, __, ___, top) => [0, top / 2, top],
        values: (_, ticks) => ticks.map((tick) => (tick ? current().show(tick) : "0")),
      },
    ],
    hooks: { draw: [drawBooked], setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
  };
}
