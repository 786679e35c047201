import { Button, Loader } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { CloudAlert, Inbox, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { messagesOf } from "../api/errors";
import { Callout } from "./Callout";
import styles from "./ui.module.css";

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  action?: ReactNode;
  /** What to do next. */
  children?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, action, children }: EmptyProps) {
  return (
    <div className={styles.state}>
      <Icon size={26} strokeWidth={1.5} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Loading({ what }: { what: string }) {
  return (
    <div className={styles.state} role="status">
      <Loader size="sm" color="gray" />
      Loading {what}…
    </div>
  );
}

export function Failed({ what, error, retry }: { what: string; error: unknown; retry(): void }) {
  const again = (
    <Button variant="default" onClick={retry}>
      Try again
    </Button>
  );
  return (
    <Empty icon={CloudAlert} title={`Could not load ${what}`} action={again}>
      {messagesOf(error).join("\n")}
    </Empty>
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data, unknown>;
  what: string;
  children(data: Data): ReactNode;
}

/** Shows a query's data once there is some. Old data stays on screen when a refresh fails. */
export function Loaded<Data>({ query, what, children }: LoadedProps<Data>) {
  if (query.data !== undefined) return children(query.data);
  if (query.isError) return <Failed what={what} error={query.error} retry={query.refetch} />;
  return <Loading what={what} />;
}

/** Why the server refused a form, or nothing while it has not. */
export function Refusal({ error, title }: { error: unknown; title?: string }) {
  return error ? <Callout tone="bad" title={title} lines={messagesOf(error)} /> : null;
}
