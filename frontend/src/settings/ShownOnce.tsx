import { Button, Modal, Stack, Text } from "@mantine/core";
import { Copyable } from "../ui/Copyable";

interface Props {
  title: string;
  secret: string;
  onClose(): void;
  children: string;
}

export function ShownOnce({ title, secret, onClose, children }: Props) {
  return (
    <Modal opened title={title} size="lg" onClose={onClose} closeOnClickOutside={false}>
      <Stack gap="sm">
        <Text size="sm">Copy it now: it is shown this once. {children}</Text>
        <Copyable what="it" text={secret} />
        <Button ml="auto" onClick={onClose}>
          Done
        </Button>
      </Stack>
    </Modal>
  );
}
