import { Burger, Kbd, UnstyledButton } from "@mantine/core";
import { useDisclosure, useOs, useWindowEvent } from "@mantine/hooks";
import { spotlight } from "@mantine/spotlight";
import { FlaskConical, Search } from "lucide-react";
import { useRef } from "react";
import { Link, NavLink, Outlet, useNavigate } from "react-router";
import { Tag } from "../ui/Tag";
import { AccountMenu } from "./AccountMenu";
import { ConnectionBanner, ConnectionTag } from "./Connection";
import { Palette } from "./Palette";
import { useSections } from "./sections";
import { useMe } from "./session";
import styles from "./shell.module.css";

export function Shell() {
  const { sandbox } = useMe();
  const sections = useSections();
  const [menuOpen, menu] = useDisclosure();
  const modifier = useOs() === "macos" ? "⌘" : "Ctrl";
  useGoToKeys();
  return (
    <div className={styles.shell}>
      <a className={styles.skip} href="#content">
        Skip to the content
      </a>
      <header className={styles.bar}>
        <Burger
          opened={menuOpen}
          onClick={menu.toggle}
          size="sm"
          hiddenFrom="md"
          aria-label="Menu"
        />
        <Link to="/" className={styles.brand}>
          <img src={`${import.meta.env.BASE_URL}icon.svg`} alt="Bayplan" width={22} height={22} />
          <span aria-hidden>Bayplan</span>
        </Link>
        {sandbox && (
          <Tag
            tone="warn"
            icon={FlaskConical}
            title="Every node is simulated. Nothing really runs."
          >
            Sandbox
          </Tag>
        )}
        <nav className={styles.nav} aria-label="Main" data-open={menuOpen}>
          {sections.map(({ label, to, icon: Icon }) => (
            <NavLink key={to} to={to} end={to === "/"} className={styles.link} onClick={menu.close}>
              <Icon size={15} />
              {label}
            </NavLink>
          ))}
        </nav>
        <UnstyledButton
          className={styles.jump}
          onClick={spotlight.open}
          aria-label={`Jump to ${modifier} K`}
        >
          <Search size={14} />
          <span>Jump to </span>
          <Kbd size="xs">{modifier} K</Kbd>
        </UnstyledButton>
        <ConnectionTag />
        <AccountMenu />
      </header>
      <ConnectionBanner />
      <main id="content" className={styles.content} tabIndex={-1}>
        <Outlet />
      </main>
      <Palette />
    </div>
  );
}

const TYPING = "input, textarea, select, [contenteditable], [role=dialog]";

/** "g" and then a section's key goes to it. */
function useGoToKeys() {
  const navigate = useNavigate();
  const sections = useSections();
  const previous = useRef("");
  useWindowEvent("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
    const plain = !(ctrlKey || metaKey || altKey || (target as Element).closest(TYPING));
    const section = sections.find((each) => each.key === key);
    if (plain && previous.current === "g" && section) navigate(section.to);
    previous.current = plain ? key : "";
  });
}
