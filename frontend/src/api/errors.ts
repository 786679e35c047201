import type { components } from "./schema";

type ErrorReply = components["schemas"]["ErrorReply"];

/** A refusal. It has every field of the server's reply, which for some endpoints is more. */
export class ApiError extends Error implements ErrorReply {
  code = "unexpected";
  problems: ErrorReply["problems"] = [];

  constructor(
    readonly status: number,
    reply: object,
  ) {
    super(`The server answered with status ${status}. Try again, or look at its log.`);
    Object.assign(this, reply);
  }
}

export const hasStatus = (error: unknown, status: number) =>
  error instanceof ApiError && error.status === status;

/** Each cause of a failure, as a line for the user. */
export function messagesOf(error: unknown): string[] {
  if (error instanceof ApiError && error.problems.length > 0) {
    return error.problems.map(({ message, place }) =>
      place.line ? `Line ${place.line}: ${message}` : message,
    );
  }
  return [error instanceof Error ? error.message : String(error)];
}
