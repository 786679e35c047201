import { ActionIcon, Button, Menu } from "@mantine/core";
import { Ellipsis, LogOut, Pencil } from "lucide-react";
import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { useMay } from "../app/session";
import { toastFailure } from "../ui/toast";
import { DrainDialog, nodesInTitle, ReleaseDialog, RemoveDialog } from "./dialogs";
import { EditNodes, type Versions } from "./edit/EditNodes";

interface Props {
  nodes: readonly { name: string; status: Schemas["NodeStatus"] }[];
  /** Undefined while they load. */
  versions?: Versions;
  form?: Schemas["NodeForm"];
  onRemoved(): void;
}

/** What can be done to one node or to many, as far as the user's role allows. */
export function NodeActions({ nodes, versions, form, onRemoved }: Props) {
  const [dialog, setDialog] = useState<"edit" | "drain" | "remove" | "release">();
  const isOperator = useMay("operator");
  const isAdmin = useMay("admin");
  const cancelDrain = api.useMutation("post", "/api/fleet/cancel-drain", { onError: toastFailure });
  const eligibility = api.useMutation("post", "/api/fleet/eligibility", { onError: toastFailure });
  if (!isOperator) return null;

  const named = (...statuses: Schemas["NodeStatus"][]) =>
    nodes.filter(({ status }) => statuses.includes(status)).map(({ name }) => name);
  const names = nodes.map(({ name }) => name);
  const [ready, resting] = [named("ready"), named("ineligible", "set_aside")];
  const [draining, lost] = [named("draining"), named("lost")];
  const onClose = () => setDialog(undefined);
  return (
    <>
      {resting.length > 0 && (
        <Button
          variant="default"
          onClick={() => eligibility.mutate({ body: { nodes: resting, eligible: true } })}
        >
          Take new work
        </Button>
      )}
      {draining.length > 0 && (
        <Button variant="default" onClick={() => cancelDrain.mutate({ body: { nodes: draining } })}>
          Cancel drain
        </Button>
      )}
      <Button
        variant="default"
        leftSection={<LogOut size={14} />}
        onClick={() => setDialog("drain")}
      >
        Drain
      </Button>
      {isAdmin && (
        <Button
          leftSection={<Pencil size={14} />}
          disabled={!versions}
          onClick={() => setDialog("edit")}
        >
          Edit
        </Button>
      )}
      <Menu position="bottom-end" withInitialFocusPlaceholder={false}>
        <Menu.Target>
          <ActionIcon variant="default" size={30} aria-label="More actions">
            <Ellipsis size={15} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Item
            disabled={ready.length === 0}
            onClick={() => eligibility.mutate({ body: { nodes: ready, eligible: false } })}
          >
            Take no new work
          </Menu.Item>
          {isAdmin && form && lost.length > 0 && (
            <Menu.Item onClick={() => setDialog("release")}>Release what it holds</Menu.Item>
          )}
          {isAdmin && (
            <Menu.Item c="var(--bad)" onClick={() => setDialog("remove")}>
              Remove
            </Menu.Item>
          )}
        </Menu.Dropdown>
      </Menu>
      {dialog === "edit" && versions && (
        <EditNodes
          title={`Edit ${nodesInTitle(names)}`}
          versions={versions}
          form={form}
          onClose={onClose}
        />
      )}
      {dialog === "drain" && <DrainDialog nodes={names} onClose={onClose} />}
      {dialog === "remove" && (
        <RemoveDialog nodes={names} onClose={onClose} onRemoved={onRemoved} />
      )}
      {dialog === "release" && lost[0] && <ReleaseDialog name={lost[0]} onClose={onClose} />}
    </>
  );
}
