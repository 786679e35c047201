import type { ReactNode } from "react";
import { Link } from "react-router";

export const nodePath = (name: string) => `/nodes/${encodeURIComponent(name)}`;

export function jobPath(job: string, namespace = "default"): string {
  const query = namespace === "default" ? "" : `?${new URLSearchParams({ namespace })}`;
  return `/jobs/${encodeURIComponent(job)}${query}`;
}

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
