import { ActionIcon } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";
import styles from "./ui.module.css";

export function Copyable({ text, what }: { text: string; what: string }) {
  const { copy, copied } = useClipboard();
  return (
    <div className={styles.copyable}>
      <pre>{text}</pre>
      {/* Browsers offer the clipboard only over HTTPS and on localhost. */}
      {window.isSecureContext && (
        <ActionIcon aria-label={copied ? "Copied" : `Copy ${what}`} onClick={() => copy(text)}>
          {copied ? <Check size={15} /> : <Copy size={15} />}
        </ActionIcon>
      )}
    </div>
  );
}
