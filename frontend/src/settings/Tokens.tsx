import { Button, NativeSelect, Text } from "@mantine/core";
import { useDisclosure, useInputState } from "@mantine/hooks";
import type { UseQueryResult } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "../api/client";
import { useMay, useMe } from "../app/session";
import { AddNodesButton } from "../nodes/AddNodes";
import { type Column, DataTable } from "../ui/DataTable";
import { Field } from "../ui/Field";
import { FormDialog } from "../ui/FormDialog";
import { Panel } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { toast } from "../ui/toast";
import { PasswordPanel } from "./PasswordPanel";
import { ShownOnce } from "./ShownOnce";

type Token = Schemas["TokenDetail"];

const LIFETIMES = [1, 7, 30, 90, 365].map((days) => ({
  value: String(days),
  label: days === 1 ? "1 day" : `${days} days`,
}));

export function Tokens() {
  const [issuing, { open, close }] = useDisclosure();
  const query = api.useQuery("get", "/api/tokens");
  const { sandbox } = useMe();
  const isAdmin = useMay("admin");
  const add = (
    <Button leftSection={<Plus size={14} />} onClick={open}>
      New token
    </Button>
  );
  return (
    <>
      <TokenPanel title="API tokens" query={query} actions={add}>
        A token lets the command line or a program act with your role.
      </TokenPanel>
      {isAdmin && !sandbox && <MachineTokens />}
      <PasswordPanel />
      {issuing && <NewToken onClose={close} />}
    </>
  );
}

function MachineTokens() {
  const joins = api.useQuery("get", "/api/join-tokens");
  const agents = api.useQuery("get", "/api/tokens", { params: { query: { kind: "node" } } });
  return (
    <>
      <TokenPanel title="Join tokens" query={joins} actions={<AddNodesButton />}>
        A machine needs one to join the cluster.
      </TokenPanel>
      <TokenPanel title="Agents' tokens" query={agents}>
        Each agent gets its own when it joins.
      </TokenPanel>
    </>
  );
}

interface PanelProps {
  title: string;
  query: UseQueryResult<Token[], unknown>;
  actions?: ReactNode;
  /** What such a token is for. */
  children: string;
}

function TokenPanel({ title, query, actions, children }: PanelProps) {
  const [doomed, setDoomed] = useState<Token>();
  const columns: Column<Token>[] = [
    { title: "Name", sortBy: ({ name }) => name, cell: ({ name }) => name },
    { title: "User", sortBy: ({ username }) => username ?? "", cell: ({ username }) => username },
    {
      title: "Issued",
      width: 140,
      sortBy: ({ id }) => id,
      cell: (token) => <Time at={token.created_at} />,
    },
    {
      title: "Expires",
      width: 140,
      cell: ({ expires_at }) => (expires_at ? <Time at={expires_at} /> : "never"),
    },
    {
      title: "Actions",
      width: 90,
      cell: (token) => (
        <Button
          size="compact-xs"
          variant="default"
          aria-label={`Revoke ${token.name}`}
          onClick={() => setDoomed(token)}
        >
          Revoke
        </Button>
      ),
    },
  ];
  const empty = (
    <Empty icon={KeyRound} title="There is none">
      {children}
    </Empty>
  );
  return (
    <Panel title={title} actions={actions} flush>
      <Loaded query={query} what="tokens">
        {(tokens) => (
          <DataTable
            label={title}
            rows={tokens}
            columns={columns}
            rowKey={({ id }) => id}
            maxHeight={360}
            empty={empty}
          />
        )}
      </Loaded>
      {doomed && <Revoke token={doomed} onClose={() => setDoomed(undefined)} />}
    </Panel>
  );
}

function Revoke({ token: { id, name }, onClose }: { token: Token; onClose(): void }) {
  const revoke = api.useMutation("delete", "/api/tokens/{id}", {
    onSuccess() {
      toast(`Revoked ${name}.`);
      onClose();
    },
  });
  return (
    <FormDialog
      title={`Revoke ${name}`}
      action="Revoke"
      danger
      mutation={revoke}
      onSubmit={() => revoke.mutate({ params: { path: { id } } })}
      onClose={onClose}
    >
      <Text size="sm">Whatever uses it loses access at once. This cannot be undone.</Text>
    </FormDialog>
  );
}

function NewToken({ onClose }: { onClose(): void }) {
  const [name, setName] = useState("");
  const [days, setDays] = useInputState("90");
  const [username, setUsername] = useInputState(useMe().username);
  const users = api.useQuery("get", "/api/users", undefined, { enabled: useMay("admin") }).data;
  const issue = api.useMutation("post", "/api/tokens");
  if (issue.data) {
    return (
      <ShownOnce title={`Token ${name}`} secret={issue.data.secret} onClose={onClose}>
        The command line reads it from BAYPLAN_TOKEN.
      </ShownOnce>
    );
  }
  return (
    <FormDialog
      title="New token"
      action="Issue token"
      mutation={issue}
      onSubmit={() => issue.mutate({ body: { name, days: Number(days), username } })}
      onClose={onClose}
    >
      <Field
        label="Name"
        placeholder="What will use it"
        required
        data-autofocus
        value={name}
        onChange={setName}
      />
      {users && (
        <NativeSelect
          label="Acts as"
          data={users.map((user) => user.username)}
          value={username}
          onChange={setUsername}
        />
      )}
      <NativeSelect label="Expires after" data={LIFETIMES} value={days} onChange={setDays} />
    </FormDialog>
  );
}
