import { ActionIcon, Menu, useMantineColorScheme } from "@mantine/core";
import {
  BookOpen,
  Check,
  CircleUser,
  KeyRound,
  LogOut,
  Monitor,
  Moon,
  Sun,
  Wrench,
} from "lucide-react";
import { Link } from "react-router";
import { http } from "../api/client";
import { toastFailure } from "../ui/toast";
import { useMay, useMe } from "./session";

export const THEMES = [
  { scheme: "light", label: "Light theme", icon: Sun },
  { scheme: "dark", label: "Dark theme", icon: Moon },
  { scheme: "auto", label: "System theme", icon: Monitor },
] as const;

/** Loads the login page afresh, so that nothing of this user's stays in memory. */
export function logOut(): void {
  http.POST("/api/logout").then(() => window.location.assign("/login"), toastFailure);
}

export function AccountMenu() {
  const { username, role } = useMe();
  const isAdmin = useMay("admin");
  const { colorScheme, setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  return (
    <Menu position="bottom-end" width={220} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <ActionIcon aria-label="Account">
          <CircleUser size={18} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>
          {username} · {role}
        </Menu.Label>
        {THEMES.map(({ scheme, label, icon: Icon }) => (
          <Menu.Item
            key={scheme}
            leftSection={<Icon size={14} />}
            rightSection={scheme === colorScheme && <Check size={14} aria-label="chosen" />}
            onClick={() => setColorScheme(scheme)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        <Menu.Item component={Link} to="/settings/tokens" leftSection={<KeyRound size={14} />}>
          Tokens and password
        </Menu.Item>
        <Menu.Item component="a" href="/api/docs" leftSection={<BookOpen size={14} />}>
          API reference
        </Menu.Item>
        {isAdmin && (
          <Menu.Item component="a" href="/admin/" leftSection={<Wrench size={14} />}>
            Django admin
          </Menu.Item>
        )}
        <Menu.Divider />
        <Menu.Item leftSection={<LogOut size={14} />} onClick={logOut}>
          Log out
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
