import {
  ActionIcon,
  Button,
  Checkbox,
  Menu,
  PasswordInput,
  Radio,
  Stack,
  Text,
} from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { Ellipsis, Plus } from "lucide-react";
import { useState } from "react";
import { api, recheckLogin, type Schemas } from "../api/client";
import { type Column, DataTable } from "../ui/DataTable";
import { Field } from "../ui/Field";
import { FormDialog } from "../ui/FormDialog";
import { words } from "../ui/format";
import { Panel } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { toastFailure } from "../ui/toast";
import { ShownOnce } from "./ShownOnce";

type User = Schemas["UserDetail"];

const ROLES: Record<User["role"], string> = {
  viewer: "Sees the cluster, but no job's source, environment or logs.",
  operator: "Also runs and stops jobs, reads logs and drains nodes.",
  admin: "Also edits nodes, settings and users, and runs privileged work.",
};

function loginOf(user: User): string {
  if (user.single_sign_on) return "Single sign-on";
  return user.has_password ? "Password" : "Link or token";
}

export function Users() {
  const query = api.useQuery("get", "/api/users");
  const [dialog, setDialog] = useState<{ user?: User; removing?: boolean }>();
  const link = api.useMutation("post", "/api/users/{id}/login-link", { onError: toastFailure });
  const onClose = () => setDialog(undefined);
  const columns: Column<User>[] = [
    {
      title: "Username",
      sortBy: ({ username }) => username,
      cell: ({ username, active }) => (
        <>
          {username} {!active && <Tag tone="warn">Disabled</Tag>}
        </>
      ),
    },
    { title: "Role", width: 120, sortBy: ({ role }) => role, cell: ({ role }) => words(role) },
    { title: "Logs in with", width: 160, cell: loginOf },
    {
      title: "Last login",
      width: 140,
      cell: ({ last_login }) => (last_login ? <Time at={last_login} /> : "never"),
    },
    {
      title: "Actions",
      width: 80,
      cell: (user) => (
        <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
          <Menu.Target>
            <ActionIcon size="sm" display="flex" aria-label={`Actions for ${user.username}`}>
              <Ellipsis size={15} />
            </ActionIcon>
          </Menu.Target>
          <Menu.Dropdown>
            <Menu.Item onClick={() => setDialog({ user })}>Edit</Menu.Item>
            <Menu.Item onClick={() => link.mutate({ params: { path: { id: user.id } } })}>
              Make a login link
            </Menu.Item>
            <Menu.Item c="var(--bad)" onClick={() => setDialog({ user, removing: true })}>
              Remove
            </Menu.Item>
          </Menu.Dropdown>
        </Menu>
      ),
    },
  ];
  const add = (
    <Button leftSection={<Plus size={14} />} onClick={() => setDialog({})}>
      New user
    </Button>
  );
  return (
    <Panel title="Users" actions={add} flush>
      <Loaded query={query} what="users">
        {(users) => (
          <DataTable label="Users" rows={users} columns={columns} rowKey={({ id }) => id} />
        )}
      </Loaded>
      {dialog && !dialog.removing && <UserDialog user={dialog.user} onClose={onClose} />}
      {dialog?.user && dialog.removing && <RemoveUser user={dialog.user} onClose={onClose} />}
      {link.data && (
        <ShownOnce title="Login link" secret={link.data.url} onClose={link.reset}>
          It logs the user in one time, within a day.
        </ShownOnce>
      )}
    </Panel>
  );
}

function UserDialog({ user, onClose }: { user?: User; onClose(): void }) {
  const [username, setUsername] = useState("");
  const [role, setRole] = useState(user?.role ?? "viewer");
  const [active, setActive] = useInputState(user?.active ?? true);
  const [typed, setTyped] = useInputState("");
  const password = typed || null;
  const create = api.useMutation("post", "/api/users", { onSuccess: onClose });
  const update = api.useMutation("patch", "/api/users/{id}", {
    onSuccess: onClose,
    onSettled: recheckLogin,
  });

  function submit() {
    if (user)
      update.mutate({ params: { path: { id: user.id } }, body: { role, active, password } });
    else create.mutate({ body: { username: username.trim(), role, password } });
  }

  return (
    <FormDialog
      title={user ? `Edit ${user.username}` : "New user"}
      action="Save"
      mutation={user ? update : create}
      onSubmit={submit}
      onClose={onClose}
    >
      {!user && (
        <Field label="Username" required data-autofocus value={username} onChange={setUsername} />
      )}
      <Radio.Group
        label="Role"
        size="xs"
        value={role}
        onChange={(value) => setRole(value as User["role"])}
      >
        <Stack gap="xs" mt={6}>
          {Object.entries(ROLES).map(([value, may]) => (
            <Radio key={value} size="sm" value={value} label={words(value)} description={may} />
          ))}
        </Stack>
      </Radio.Group>
      <PasswordInput
        label="Password"
        description={
          user ? "Leave it empty to keep it." : "Or leave it empty, and send them a login link."
        }
        autoComplete="new-password"
        value={typed}
        onChange={setTyped}
      />
      {user && <Checkbox label="May log in and use tokens" checked={active} onChange={setActive} />}
    </FormDialog>
  );
}

function RemoveUser({ user: { id, username }, onClose }: { user: User; onClose(): void }) {
  const remove = api.useMutation("delete", "/api/users/{id}", { onSuccess: onClose });
  return (
    <FormDialog
      title={`Remove ${username}`}
      action="Remove"
      danger
      mutation={remove}
      onSubmit={() => remove.mutate({ params: { path: { id } } })}
      onClose={onClose}
    >
      <Text size="sm">
        Their sessions and tokens end at once. The audit trail keeps what they did.
      </Text>
    </FormDialog>
  );
}
