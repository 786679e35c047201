import { Button, Modal, Stack, Text, Textarea } from "@mantine/core";
import { useDisclosure, useInputState } from "@mantine/hooks";
import { Plus } from "lucide-react";
import { api } from "../api/client";
import { useMay, useMe } from "../app/session";
import { Callout } from "../ui/Callout";
import { Copyable } from "../ui/Copyable";
import { FormDialog } from "../ui/FormDialog";
import { readText } from "../ui/files";
import { count } from "../ui/format";
import { OpenButton } from "../ui/OpenButton";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { toast, toastFailure } from "../ui/toast";

const EXAMPLE = `node "gpu" {
  count  = 2
  cores  = 32
  memory = "256 GiB"
  device "nvidia/gpu/NVIDIA L4" {
    count  = 4
    memory = "24 GiB"
  }
}`;

/** A sandbox imports simulated nodes; a real cluster is joined by machines. */
export function AddNodesButton() {
  const { sandbox } = useMe();
  const [opened, { open, close }] = useDisclosure();
  if (!useMay("admin")) return null;
  return (
    <>
      <Button leftSection={<Plus size={14} />} onClick={open}>
        {sandbox ? "Import nodes" : "Join a machine"}
      </Button>
      {opened && (sandbox ? <ImportDialog onClose={close} /> : <JoinDialog onClose={close} />)}
    </>
  );
}

function ImportDialog({ onClose }: { onClose(): void }) {
  const [source, setSource] = useInputState("");
  const upload = api.useMutation("post", "/api/nodes", {
    onSuccess({ added, updated, notices }) {
      toast([`Added ${count(added, "node")} and updated ${updated}.`, ...notices].join(" "));
      onClose();
    },
  });
  return (
    <FormDialog
      title="Import simulated nodes"
      action="Import"
      size="lg"
      mutation={upload}
      disabled={!source.trim()}
      onSubmit={() => upload.mutate({ body: { source } })}
      onClose={onClose}
    >
      <Textarea
        label="Cluster file"
        placeholder={EXAMPLE}
        rows={12}
        spellCheck={false}
        styles={{ input: { fontFamily: "var(--mantine-font-family-monospace)" } }}
        data-autofocus
        value={source}
        onChange={setSource}
      />
      <div>
        <OpenButton onOpen={([file]) => file && readText(file).then(setSource, toastFailure)}>
          Open a file
        </OpenButton>
      </div>
    </FormDialog>
  );
}

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

function JoinDialog({ onClose }: { onClose(): void }) {
  const issue = api.useMutation("post", "/api/join-tokens");
  const { origin, hostname } = window.location;
  return (
    <Modal opened title="Join a machine" size="lg" onClose={onClose}>
      <Stack gap="sm">
        <Text size="sm">
          Install Bayplan on the machine and run one command there. Its agent dials out to this
          server, so it needs no open port.
        </Text>
        {LOOPBACK.includes(hostname) && (
          <Callout tone="warn">
            {hostname} works on this machine only. For another, put in an address that it can reach.
          </Callout>
        )}
        {issue.data ? (
          <>
            <Copyable
              what="the command"
              text={`bayplan agent --server ${origin} --join-token ${issue.data.secret}`}
            />
            <Text size="xs" c="dimmed">
              The token is shown this once. Any number of machines can join with it until it expires
              {issue.data.expires_at && (
                <>
                  {" "}
                  <Time at={issue.data.expires_at} />
                </>
              )}
              .
            </Text>
          </>
        ) : (
          <Button loading={issue.isPending} onClick={() => issue.mutate({ body: {} })}>
            Make a join token
          </Button>
        )}
        <Refusal error={issue.error} />
      </Stack>
    </Modal>
  );
}
