"""From a job file to running work: parse, plan, apply and submit."""

from msgspec.structs import replace
from rest_framework.request import Request

from accounts.authentication import actor_of
from cluster.problems import InvalidInput, Problem
from cluster.rest import ValueView, endpoint
from scheduling import actions, jobspec
from scheduling.api.values.common import WaitQuery
from scheduling.api.values.planning import (
    AppliedReply,
    ApplyRequest,
    BatchReply,
    BatchRequest,
    DraftReply,
    JobInput,
    ParseReply,
    PlanReply,
    WhyReply,
    WhyRequest,
)
from scheduling.api.views.base import CONFLICTS, ActionView, plan_reply
from scheduling.api.views.submitting import (
    IDEMPOTENCY,
    applied_reply,
    apply_planned,
    idempotency_key,
    new_seed,
    plan_read,
    read,
    submission_of,
    submit_replies,
    why,
)
from scheduling.engine.state import Progress


class ParseView(ValueView):
    @endpoint()
    def post(self, request: Request, body: JobInput) -> ParseReply:
        """Read a job file without planning it."""
        document = read(body).document
        return ParseReply(document, jobspec.write_job(document))


class PlanView(ValueView):
    @endpoint()
    def post(self, request: Request, body: JobInput) -> PlanReply:
        """Show what submitting a job would do. Nothing changes."""
        seed = new_seed()
        return plan_reply(plan_read(actor_of(request), read(body, seed), seed))


class DraftView(ValueView):
    @endpoint()
    def post(self, request: Request, body: JobInput) -> DraftReply:
        """Plan a job that is still being typed: its mistakes are an answer, not an error."""
        job, seed = None, new_seed()
        try:
            job = read(body, seed)
            shown = plan_read(actor_of(request), job, seed)
        except InvalidInput as refused:
            return DraftReply(refused.problems, job.document if job else None, None)
        return DraftReply((), job.document, plan_reply(shown))


class WhyView(ValueView):
    @endpoint()
    def post(self, request: Request, body: WhyRequest) -> WhyReply:
        """Say why a job's plan does or does not choose one node."""
        return why(read(body).spec, body.node, Progress())


class ApplyView(ActionView):
    @endpoint(also=CONFLICTS)
    def post(self, request: Request, body: ApplyRequest) -> AppliedReply:
        """Commit exactly the plan that was shown, or refuse and show the new one."""
        return applied_reply(apply_planned(actor_of(request), body))


class BatchView(ActionView):
    @endpoint(also=CONFLICTS, headers=IDEMPOTENCY)
    def post(self, request: Request, body: BatchRequest, query: WaitQuery) -> BatchReply:
        """Submit many jobs in one transaction: all of them, or none."""
        submissions, problems = [], list[Problem]()
        for position, given in enumerate(body.jobs):
            try:
                submissions.append(submission_of(request, given, position))
            except InvalidInput as refused:
                problems += (
                    replace(problem, message=f"jobs[{position}]: {problem.message}")
                    for problem in refused.problems
                )
        if problems:
            raise InvalidInput(*problems)
        key = idempotency_key(request)
        submitted = actions.submit_jobs(actor_of(request), submissions, idempotency_key=key)
        return BatchReply(submit_replies(submitted, query.wait))
