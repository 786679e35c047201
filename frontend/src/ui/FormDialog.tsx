import { Button, Group, Modal, Stack } from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";
import { Refusal } from "./states";

interface Props {
  title: string;
  /** The words on the button that does it: "Drain node". */
  action: string;
  /** Its progress and its refusal are shown. */
  mutation: { isPending: boolean; error: unknown };
  danger?: boolean;
  disabled?: boolean;
  size?: string | number;
  onSubmit(): void;
  onClose(): void;
  children: ReactNode;
}

/** A form or a confirmation. It is open while rendered, so its state starts afresh each time. */
export function FormDialog(props: Props) {
  const { title, action, mutation, danger, disabled, size, onSubmit, onClose, children } = props;
  useFocusRestored();
  return (
    <Modal opened title={title} size={size} onClose={onClose} closeOnClickOutside={false}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        <Stack gap="sm">
          {children}
          <Refusal error={mutation.error} />
          <Group justify="flex-end" gap="xs" mt={4}>
            <Button variant="default" onClick={onClose}>
              Cancel
            </Button>
            <Button
              type="submit"
              color={danger ? "red" : undefined}
              disabled={disabled}
              loading={mutation.isPending}
            >
              {action}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

/** The kit gives focus back when a modal closes, but not when it is unmounted. */
function useFocusRestored() {
  const [opener] = useState(document.activeElement);
  useEffect(() => {
    return () => {
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, [opener]);
}
