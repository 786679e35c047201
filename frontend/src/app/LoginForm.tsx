import { Button, PasswordInput, Stack, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { api, NOT_LIVE } from "../api/client";
import { Hint } from "../ui/Page";
import { Refusal } from "../ui/states";

interface Props {
  username?: string;
  /** Where single sign-on returns to. */
  next: string;
  onDone(): void;
}

export function LoginForm({ username: known = "", next, onDone }: Props) {
  const [username, setUsername] = useInputState(known);
  const [password, setPassword] = useInputState("");
  const provider = api.useQuery("get", "/api/login", undefined, NOT_LIVE).data?.oidc_url;
  const login = api.useMutation("post", "/api/login", { onSuccess: onDone });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        login.mutate({ body: { username, password } });
      }}
    >
      <Stack gap="sm">
        <TextInput
          label="Username"
          size="sm"
          autoComplete="username"
          autoCapitalize="none"
          autoFocus
          required
          withAsterisk={false}
          value={username}
          onChange={setUsername}
        />
        <PasswordInput
          label="Password"
          size="sm"
          autoComplete="current-password"
          required
          withAsterisk={false}
          value={password}
          onChange={setPassword}
        />
        <Refusal error={login.error} />
        <Button type="submit" size="sm" loading={login.isPending}>
          Log in
        </Button>
        {provider && (
          <Button
            component="a"
            href={`${provider}?${new URLSearchParams({ next })}`}
            size="sm"
            variant="default"
          >
            Use single sign-on
          </Button>
        )}
        <Hint>
          No password? Open the link that <code>bayplan up</code> prints when it starts, or ask an
          admin for a login link.
        </Hint>
      </Stack>
    </form>
  );
}
