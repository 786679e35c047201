import { ActionIcon } from "@mantine/core";
import { ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useMay } from "./session";

export const nodePath = (name: string) => `/nodes/${encodeURIComponent(name)}`;

export function jobPath(job: string, namespace = "default"): string {
  const query = namespace === "default" ? "" : `?${new URLSearchParams({ namespace })}`;
  return `/jobs/${encodeURIComponent(job)}${query}`;
}

export const plannerPath = (job: string, namespace: string) =>
  `/planner?${new URLSearchParams({ job, namespace })}`;

export const allocationPath = (id: number) => `/allocations/${id}`;

export const mapPath = (query: Record<string, string>) => `/?${new URLSearchParams(query)}`;

export function NodeLink({ name }: { name: string }) {
  return <Link to={nodePath(name)}>{name}</Link>;
}

interface JobLinkProps {
  job: string;
  namespace: string;
  children?: ReactNode;
}

export function JobLink({ job, namespace, children = job }: JobLinkProps) {
  return <Link to={jobPath(job, namespace)}>{children}</Link>;
}

export function AllocationLink({ id, children }: { id: number; children: ReactNode }) {
  return <Link to={allocationPath(id)}>{children}</Link>;
}

/** Logs may hold secrets, so viewers are not offered them. */
export function LogsLink({ id, name }: { id: number; name: string }) {
  if (!useMay("operator")) return null;
  return (
    <ActionIcon
      component={Link}
      to={`${allocationPath(id)}?tab=logs`}
      size={24}
      title="Logs"
      aria-label={`Logs of ${name}`}
      style={{ verticalAlign: "middle" }}
    >
      <ScrollText size={14} />
    </ActionIcon>
  );
}
