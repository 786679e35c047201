import { Stack, Tabs } from "@mantine/core";
import { useNavigate, useParams } from "react-router";
import { useMay } from "../app/session";
import { Page } from "../ui/Page";
import { AuditTrail } from "./AuditTrail";
import { SchedulerSettings } from "./SchedulerSettings";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

const TABS = [
  { path: "scheduler", label: "Scheduler", Content: SchedulerSettings, forAll: true },
  { path: "tokens", label: "Tokens", Content: Tokens, forAll: true },
  { path: "users", label: "Users", Content: Users, forAll: false },
  { path: "audit", label: "Audit trail", Content: AuditTrail, forAll: false },
];

export function SettingsPage() {
  const { tab } = useParams();
  const navigate = useNavigate();
  const isAdmin = useMay("admin");
  const tabs = TABS.filter(({ forAll }) => forAll || isAdmin);
  const current = tabs.find(({ path }) => path === tab)?.path ?? "scheduler";
  return (
    <Page title="Settings">
      <Tabs value={current} onChange={(path) => navigate(`/settings/${path}`)} keepMounted={false}>
        <Tabs.List>
          {tabs.map(({ path, label }) => (
            <Tabs.Tab key={path} value={path}>
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {tabs.map(({ path, Content }) => (
          <Tabs.Panel key={path} value={path} pt={12}>
            <Stack gap={12}>
              <Content />
            </Stack>
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
