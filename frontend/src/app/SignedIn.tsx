import { Modal, Text } from "@mantine/core";
import { useEffect } from "react";
import { Navigate, useLocation } from "react-router";
import { api, NOT_LIVE, recheckLogin } from "../api/client";
import { hasStatus } from "../api/errors";
import { live } from "../live/live";
import { Loaded } from "../ui/states";
import { LoginForm } from "./LoginForm";
import { Shell } from "./Shell";
import { MeContext } from "./session";

/** When a login expires, the page stays as it is behind a dialog, so no work is lost. */
export function SignedIn() {
  const query = api.useQuery("get", "/api/me", undefined, NOT_LIVE);
  const { pathname, search } = useLocation();
  const loggedOut = hasStatus(query.error, 401);
  const loggedIn = query.data !== undefined && !loggedOut;

  useEffect(() => {
    if (!loggedIn) return;
    live.connect();
    return live.disconnect;
  }, [loggedIn]);

  const next = pathname + search;
  if (loggedOut && !query.data) {
    return <Navigate to={`/login?${new URLSearchParams({ next })}`} replace />;
  }
  return (
    <Loaded query={query} what="Bayplan">
      {(me) => (
        <MeContext value={me}>
          <Shell />
          <Modal
            opened={loggedOut}
            title="Your login has expired"
            size="sm"
            zIndex={500}
            withCloseButton={false}
            onClose={recheckLogin}
          >
            <Text size="sm" mb="sm">
              Log in again to go on. Your work on this page is kept.
            </Text>
            <LoginForm username={me.username} next={next} onDone={recheckLogin} />
          </Modal>
        </MeContext>
      )}
    </Loaded>
  );
}
