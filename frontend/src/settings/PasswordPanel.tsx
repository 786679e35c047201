import { Button, PasswordInput } from "@mantine/core";
import { useDisclosure, useInputState } from "@mantine/hooks";
import { api } from "../api/client";
import { FormDialog } from "../ui/FormDialog";
import { Panel } from "../ui/Page";
import { toast } from "../ui/toast";

export function PasswordPanel() {
  const [opened, { open, close }] = useDisclosure();
  const button = (
    <Button variant="default" onClick={open}>
      Set my password
    </Button>
  );
  return (
    <Panel title="Password" hint="With one, you can log in without a link" actions={button} flush>
      {opened && <PasswordDialog onClose={close} />}
    </Panel>
  );
}

function PasswordDialog({ onClose }: { onClose(): void }) {
  const [current, setCurrent] = useInputState("");
  const [password, setPassword] = useInputState("");
  const save = api.useMutation("put", "/api/me/password", {
    onSuccess() {
      toast("Your password is set, and your other sessions have ended.");
      onClose();
    },
  });
  return (
    <FormDialog
      title="Set my password"
      action="Save"
      mutation={save}
      onSubmit={() => save.mutate({ body: { current, password } })}
      onClose={onClose}
    >
      <PasswordInput
        label="Current password"
        description="Leave it empty if you have none yet."
        autoComplete="current-password"
        data-autofocus
        value={current}
        onChange={setCurrent}
      />
      <PasswordInput
        label="New password"
        autoComplete="new-password"
        required
        withAsterisk={false}
        value={password}
        onChange={setPassword}
      />
    </FormDialog>
  );
}
