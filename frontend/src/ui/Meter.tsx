import { Group, Text } from "@mantine/core";
import { percent } from "./format";
import styles from "./ui.module.css";

interface Props {
  label: string;
  total: number;
  booked: number;
  /** Measured use, drawn as a thinner bar inside the booked one. */
  used?: number;
  /** Leave out the percentage after the bar. */
  bare?: boolean;
}

export function Meter({ label, total, booked, used, bare }: Props) {
  const share = (amount: number) => (total > 0 ? amount / total : 0);
  const width = (amount: number) => ({ width: `${Math.min(1, share(amount)) * 100}%` });
  const measured = used === undefined ? "" : `, ${percent(share(used))} in use`;
  const text = `${label}: ${percent(share(booked))} booked${measured}`;
  return (
    <Group gap={8} wrap="nowrap" role="img" aria-label={text} title={text}>
      <div className={styles.meter}>
        <div className={styles.booked} style={width(booked)} />
        {used !== undefined && <div className={styles.used} style={width(used)} />}
      </div>
      {!bare && (
        <Text span size="xs" c="dimmed" w={34} ta="right">
          {percent(share(booked))}
        </Text>
      )}
    </Group>
  );
}
