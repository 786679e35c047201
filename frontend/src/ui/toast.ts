import { notifications } from "@mantine/notifications";
import { messagesOf } from "../api/errors";

const closeButtonProps = { "aria-label": "Dismiss" };

export function toast(message: string): void {
  notifications.show({ message, closeButtonProps, withBorder: true });
}

export function toastFailure(error: unknown): void {
  const message = messagesOf(error).join(" ");
  notifications.show({ title: "That did not work", message, color: "red", closeButtonProps });
}
