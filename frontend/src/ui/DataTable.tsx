import { UnstyledButton } from "@mantine/core";
import { useMediaQuery } from "@mantine/hooks";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { byName } from "./format";
import styles from "./ui.module.css";

const ROW_HEIGHT = 36;
const FLEXIBLE_WIDTH = 150; // The least that a column without a width is given.

export interface Column<Row> {
  title: string;
  /** Shown in place of the title. */
  header?: ReactNode;
  width?: number;
  /** Left out on a phone. */
  minor?: boolean;
  cell(row: Row): ReactNode;
  sortBy?(row: Row): string | number;
}

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  rowKey(row: Row): string | number;
  /** Shown when there are no rows. */
  empty?: ReactNode;
  maxHeight?: string | number;
  /** Take the room that a flex parent gives, in place of a maximum height. */
  fill?: boolean;
}

interface Order {
  title: string;
  sign: 1 | -1;
}

/** A sortable table of one-line rows. Only the rows in view are rendered. */
export function DataTable<Row>(props: Props<Row>) {
  const { label, rows, rowKey, empty, fill, maxHeight = fill ? undefined : "70dvh" } = props;
  const onPhone = useMediaQuery("(max-width: 36em)", false, { getInitialValueInEffect: false });
  const columns = props.columns.filter(({ minor }) => !(minor && onPhone));
  const scroller = useRef<HTMLElement>(null);
  const [order, setOrder] = useState<Order>();
  const sortBy = columns.find(({ title }) => title === order?.title)?.sortBy;
  const ordered = useMemo(
    () => (order && sortBy ? sorted(rows, sortBy, order.sign) : rows),
    [rows, order, sortBy],
  );
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  });
  if (rows.length === 0 && empty) return empty;

  const visible = virtual.getVirtualItems();
  const first = visible[0]?.index ?? 0;
  const below = rows.length - first - visible.length;
  const minWidth = columns.reduce((sum, { width }) => sum + (width ?? FLEXIBLE_WIDTH), 0);
  return (
    <section
      ref={scroller}
      className={styles.scroller}
      style={{ maxHeight }}
      data-fill={fill}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
    >
      <table aria-label={label} aria-rowcount={rows.length + 1} style={{ minWidth }}>
        <thead>
          <tr aria-rowindex={1}>
            {columns.map((column) => (
              <Header key={column.title} column={column} order={order} onOrder={setOrder} />
            ))}
          </tr>
        </thead>
        <tbody>
          <Spacer rows={first} />
          {ordered.slice(first, first + visible.length).map((row, offset) => (
            <tr key={rowKey(row)} aria-rowindex={first + offset + 2} style={{ height: ROW_HEIGHT }}>
              {columns.map(({ title, cell }) => (
                <td key={title}>{cell(row)}</td>
              ))}
            </tr>
          ))}
          <Spacer rows={below} />
        </tbody>
      </table>
    </section>
  );
}

function sorted<Row>(rows: readonly Row[], sortBy: (row: Row) => string | number, sign: number) {
  return rows
    .map((row) => ({ row, key: sortBy(row) }))
    .sort(({ key: a }, { key: b }) =>
      typeof a === "string" ? sign * byName(a, String(b)) : sign * (a - Number(b)),
    )
    .map(({ row }) => row);
}

function Spacer({ rows }: { rows: number }) {
  return rows > 0 && <tr style={{ height: rows * ROW_HEIGHT }} />;
}

interface HeaderProps<Row> {
  column: Column<Row>;
  order?: Order;
  onOrder(order: Order): void;
}

function Header<Row>({
  column: { title, header, width, sortBy },
  order,
  onOrder,
}: HeaderProps<Row>) {
  const sign = order?.title === title ? order.sign : undefined;
  return (
    <th style={{ width }} aria-sort={sign && (sign === 1 ? "ascending" : "descending")}>
      {sortBy ? (
        <UnstyledButton onClick={() => onOrder({ title, sign: sign === 1 ? -1 : 1 })}>
          {title}
          {sign === 1 && <ArrowUp size={12} />}
          {sign === -1 && <ArrowDown size={12} />}
        </UnstyledButton>
      ) : (
        (header ?? title)
      )}
    </th>
  );
}
