import { Button } from "@mantine/core";
import { Bug, Compass } from "lucide-react";
import { Link, useRouteError } from "react-router";
import { messagesOf } from "../api/errors";
import { Page } from "../ui/Page";
import { Empty } from "../ui/states";

export function NotFound() {
  const home = (
    <Button component={Link} to="/">
      Go to the map
    </Button>
  );
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no page at this address" action={home} />
    </Page>
  );
}

export function Crashed() {
  const reload = <Button onClick={() => window.location.reload()}>Reload</Button>;
  return (
    <Empty icon={Bug} title="This page could not be shown" action={reload}>
      If Bayplan was just upgraded, reloading will mend it.{"\n"}
      <code>{messagesOf(useRouteError())}</code>
    </Empty>
  );
}
