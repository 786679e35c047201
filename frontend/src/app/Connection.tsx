import { Button } from "@mantine/core";
import { Radio, WifiOff } from "lucide-react";
import { live, useConnection } from "../live/live";
import { Tag } from "../ui/Tag";
import styles from "./shell.module.css";

const LOOKS = {
  connecting: { tone: "neutral", icon: Radio, children: "Connecting" },
  live: { tone: "good", icon: Radio, children: "Live" },
  dropped: { tone: "bad", icon: WifiOff, children: "Offline" },
} as const;

export function ConnectionTag() {
  return (
    <span role="status" aria-label="Connection">
      <Tag {...LOOKS[useConnection()]} />
    </span>
  );
}

export function ConnectionBanner() {
  if (useConnection() !== "dropped") return null;
  return (
    <div className={styles.banner} role="alert">
      The connection was lost, so this may be out of date. It will catch up by itself.
      <Button variant="default" size="compact-xs" onClick={live.connect}>
        Reconnect now
      </Button>
    </div>
  );
}
