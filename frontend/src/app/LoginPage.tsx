import { Stack } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { useSearchParams } from "react-router";
import { Callout } from "../ui/Callout";
import { Panel } from "../ui/Page";
import { LoginForm } from "./LoginForm";
import { localAddress } from "./localAddress";
import styles from "./shell.module.css";

const FAILURES = new Map([
  ["link", "That login link has been used or has expired. Each one works once."],
  ["oidc", "Single sign-on did not succeed. Try again, or ask an admin."],
]);

export function LoginPage() {
  useDocumentTitle("Log in · Bayplan");
  const [params] = useSearchParams();
  const next = localAddress(params.get("next") ?? "/", window.location.origin);
  const failure = FAILURES.get(params.get("error") ?? "");
  return (
    <main className={styles.login}>
      <h1 className={styles.brand}>
        <img src={`${import.meta.env.BASE_URL}icon.svg`} alt="" width={28} height={28} />
        Log in to Bayplan
      </h1>
      <Panel>
        <Stack p="xs" gap="sm">
          {failure && <Callout tone="warn">{failure}</Callout>}
          {/* The server's own pages, such as the admin, send people here too. */}
          <LoginForm next={next} onDone={() => window.location.replace(next)} />
        </Stack>
      </Panel>
    </main>
  );
}
