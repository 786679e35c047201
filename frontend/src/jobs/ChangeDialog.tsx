import { Box } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { usePreview } from "../api/usePreview";
import { PlanView } from "../plan/PlanView";
import { refusalTitle, useShownPlan } from "../plan/useShownPlan";
import { FormDialog } from "../ui/FormDialog";
import { Hint } from "../ui/Page";
import { Refusal } from "../ui/states";
import { toast } from "../ui/toast";

type Reply = Schemas["PlanReply"] | Schemas["AppliedReply"];

interface Props<Change> {
  title: string;
  action: string;
  /** What to say once it is done. */
  done: string;
  danger?: boolean;
  /** Undefined while the fields make no request. */
  change: Change | undefined;
  send(body: Change & Schemas["ChangeRequest"], signal?: AbortSignal): Promise<{ data?: Reply }>;
  onClose(): void;
  onDone?(): void;
  children?: ReactNode;
}

/** Shows the plan of a change to a job, and carries out that plan or nothing. */
export function ChangeDialog<Change extends object>(props: Props<Change>) {
  const { title, action, done, danger, change, send, onClose, onDone, children } = props;
  const apply = useMutation({
    mutationFn: (body: Change & { token: string }) => send(body),
    onSuccess() {
      toast(done);
      onClose();
      onDone?.();
    },
  });
  const request =
    change && !apply.isPending && !apply.isSuccess ? { ...change, dry_run: true } : undefined;
  const { data, error, current } = usePreview(title, request, send);
  const { shown, onError } = useShownPlan(data?.type === "plan" ? data : undefined);
  return (
    <FormDialog
      title={title}
      action={action}
      danger={danger}
      size={820}
      mutation={{ isPending: apply.isPending, error: null }}
      disabled={!current || !shown || error !== null}
      onSubmit={() =>
        change && shown && apply.mutate({ ...change, token: shown.token }, { onError })
      }
      onClose={onClose}
    >
      {children}
      <Refusal error={apply.error ?? error} title={refusalTitle(apply.error)} />
      {!error &&
        change &&
        (shown ? (
          <Box mah="55dvh" tabIndex={0} style={{ overflowY: "auto" }}>
            <PlanView {...shown} />
          </Box>
        ) : (
          <Hint>Working out the plan…</Hint>
        ))}
    </FormDialog>
  );
}
