import { useMantineColorScheme } from "@mantine/core";
import { Spotlight } from "@mantine/spotlight";
import { Box, LogOut, type LucideIcon, Search, Server } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api } from "../api/client";
import { useCluster } from "../live/live";
import { Hint } from "../ui/Page";
import { logOut, THEMES } from "./AccountMenu";
import { jobPath, mapPath, nodePath } from "./links";
import { useSections } from "./sections";
import styles from "./shell.module.css";

const MOST_MATCHES = 6;

interface Command {
  label: string;
  icon: LucideIcon;
  hint?: string;
  run(): void;
}

export function Palette() {
  const [query, setQuery] = useState("");
  return (
    <Spotlight.Root
      query={query}
      onQueryChange={setQuery}
      shortcut="mod + K"
      tagsToIgnore={[]}
      triggerOnContentEditable
      attributes={{ content: { "aria-label": "Command palette" } }}
      transitionProps={{ duration: 0 }}
      overlayProps={{ blur: 0, backgroundOpacity: 0.45 }}
    >
      <Spotlight.Search
        size="md"
        aria-label="Page, job, node or command"
        placeholder="Page, job, node or command"
        leftSection={<Search size={16} />}
      />
      <Commands query={query.trim()} />
    </Spotlight.Root>
  );
}

function Commands({ query }: { query: string }) {
  return (
    <Spotlight.ActionsList>
      {useCommands(query).map(({ label, icon: Icon, hint, run }) => (
        <Spotlight.Action
          className={styles.command}
          key={`${label} ${hint}`}
          label={label}
          leftSection={<Icon size={15} />}
          rightSection={<Hint>{hint}</Hint>}
          dimmedSections={false}
          onClick={run}
        />
      ))}
    </Spotlight.ActionsList>
  );
}

function useCommands(query: string): Command[] {
  const navigate = useNavigate();
  const sections = useSections();
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const nodes = useCluster()?.nodes ?? [];
  const jobs = api.useQuery(
    "get",
    "/api/jobs",
    { params: { query: { search: query, limit: MOST_MATCHES } } },
    { enabled: query !== "" },
  );
  const go = (to: string) => () => navigate(to);
  const matches = (text: string) => text.toLowerCase().includes(query.toLowerCase());

  const fixed = [
    ...sections.map(({ label, icon, key, to }) => ({ label, icon, hint: `g ${key}`, run: go(to) })),
    ...THEMES.map(({ label, icon, scheme }) => ({
      label,
      icon,
      run: () => setColorScheme(scheme),
    })),
    { label: "Log out", icon: LogOut, run: logOut },
  ];
  if (!query) return fixed;
  const found = [
    ...fixed.filter(({ label }) => matches(label)),
    ...nodes
      .filter(({ name }) => matches(name))
      .slice(0, MOST_MATCHES)
      .map(({ name }) => ({ label: name, icon: Server, hint: "Node", run: go(nodePath(name)) })),
    ...(jobs.data?.items ?? []).map(({ id, namespace }) => ({
      label: id,
      icon: Box,
      hint: namespace === "default" ? "Job" : `Job in ${namespace}`,
      run: go(jobPath(id, namespace)),
    })),
  ];
  const position = ({ label }: Command) => label.toLowerCase().indexOf(query.toLowerCase());
  const search = {
    label: `Search the map for “${query}”`,
    icon: Search,
    run: go(mapPath({ q: query })),
  };
  return [...found.sort((a, b) => position(a) - position(b)), search];
}
