import { useState } from "react";
import type { Schemas } from "../api/client";
import { ApiError } from "../api/errors";

type PlanReply = Schemas["PlanReply"];

const freshIn = (error: unknown) =>
  error instanceof ApiError ? (error as ApiError & Schemas["ConflictReply"]).fresh : undefined;

/**
 * The plan to show and to apply. When the server refuses one as stale, the plan that it sent
 * back is shown until the dry run answers again. Pass `onError` to the mutation that applies.
 */
export function useShownPlan(previewed: PlanReply | null | undefined) {
  const [refused, setRefused] = useState<{ stale: typeof previewed; fresh: PlanReply }>();
  return {
    shown: refused && refused.stale === previewed ? refused.fresh : (previewed ?? undefined),
    onError(error: unknown) {
      const fresh = freshIn(error);
      if (fresh) setRefused({ stale: previewed, fresh });
    },
  };
}

export const refusalTitle = (error: unknown) =>
  freshIn(error) ? "Nothing was applied. Check the new plan." : undefined;
