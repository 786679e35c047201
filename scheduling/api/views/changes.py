"""Changing a job that is already there. Whatever disrupts its work can be previewed."""

from rest_framework.request import Request

from accounts.authentication import actor_of
from cluster.rest import endpoint
from scheduling import actions
from scheduling.api.values.common import InNamespace
from scheduling.api.values.planning import (
    AppliedReply,
    ChangeRequest,
    DispatchRequest,
    LaunchQuery,
    PauseRequest,
    PlanReply,
    RevertRequest,
    ScaleRequest,
    StopRequest,
    SubmitReply,
)
from scheduling.api.views.base import CONFLICTS, ActionView, plan_reply
from scheduling.api.views.submitting import (
    IDEMPOTENCY,
    applied_reply,
    idempotency_key,
    submit_replies,
    submit_reply,
)
from scheduling.jobspec.spec import JobKey


class StopJobView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(
        self, request: Request, id: str, query: InNamespace, body: StopRequest
    ) -> PlanReply | AppliedReply:
        """Stop a job. `purge` also deletes it once its work has ended."""
        actor, key = actor_of(request), JobKey(query.namespace, id)
        if body.dry_run:
            return plan_reply(actions.plan_stop(actor, key))
        return applied_reply(actions.stop_job(actor, key, purge=body.purge, token=body.token))


class ScaleJobView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(
        self, request: Request, id: str, query: InNamespace, body: ScaleRequest
    ) -> PlanReply | AppliedReply:
        """Change the count of one group."""
        change = actor_of(request), JobKey(query.namespace, id), body.group, body.count
        if body.dry_run:
            return plan_reply(actions.plan_scale(*change))
        return applied_reply(actions.scale_job(*change, token=body.token))


class RevertJobView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(
        self, request: Request, id: str, query: InNamespace, body: RevertRequest
    ) -> PlanReply | AppliedReply:
        """Submit an earlier version again, as a new one."""
        change = actor_of(request), JobKey(query.namespace, id), body.version
        if body.dry_run:
            return plan_reply(actions.plan_revert(*change))
        return applied_reply(actions.revert_job(*change, token=body.token))


class PromoteRolloutView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(
        self, request: Request, id: str, query: InNamespace, body: ChangeRequest
    ) -> PlanReply | AppliedReply:
        """Accept a rollout's healthy canaries, and go on to replace the other instances."""
        actor, key = actor_of(request), JobKey(query.namespace, id)
        if body.dry_run:
            return plan_reply(actions.plan_promotion(actor, key))
        return applied_reply(actions.promote_rollout(actor, key, token=body.token))


class PauseRolloutView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(
        self, request: Request, id: str, query: InNamespace, body: PauseRequest
    ) -> SubmitReply:
        """Pause a rollout, or resume it."""
        key = JobKey(query.namespace, id)
        return submit_reply(actions.pause_rollout(actor_of(request), key, paused=body.paused))


class FailRolloutView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(self, request: Request, id: str, query: InNamespace) -> SubmitReply:
        """Give up a rollout. A job with `auto_revert` goes back to its stable version."""
        return submit_reply(actions.fail_rollout(actor_of(request), JobKey(query.namespace, id)))


class DispatchJobView(ActionView):
    @endpoint(also=CONFLICTS, headers=IDEMPOTENCY)
    def post(
        self, request: Request, id: str, query: LaunchQuery, body: DispatchRequest
    ) -> SubmitReply:
        """Start a child of a parameterized job. The reply names the child."""
        child = actions.dispatch_job(
            actor_of(request),
            JobKey(query.namespace, id),
            body.meta,
            body.payload,
            idempotency_key=idempotency_key(request),
        )
        return submit_replies([child], query.wait)[0]


class LaunchJobView(ActionView):
    @endpoint(also=CONFLICTS, headers=IDEMPOTENCY)
    def post(self, request: Request, id: str, query: LaunchQuery) -> SubmitReply:
        """Launch a periodic job now. The reply names the child."""
        child = actions.launch_job(
            actor_of(request), JobKey(query.namespace, id), idempotency_key=idempotency_key(request)
        )
        return submit_replies([child], query.wait)[0]


class PlanChildView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(
        self, request: Request, id: str, query: InNamespace, body: DispatchRequest
    ) -> PlanReply:
        """Show where a dispatch or a launch would be placed now. Nothing changes."""
        key = JobKey(query.namespace, id)
        return plan_reply(actions.plan_child(actor_of(request), key, body.meta, body.payload))
