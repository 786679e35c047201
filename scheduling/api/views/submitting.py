"""From requests to the arguments of the job actions, and from their results to replies."""

import secrets
import time
from contextlib import suppress

from django.utils.crypto import salted_hmac
from msgspec.structs import replace
from rest_framework.request import Request

from accounts.actors import Actor
from accounts.authentication import actor_of
from cluster.problems import InvalidInput, Problem
from scheduling import actions, engine, jobspec
from scheduling.api.show.jobs import evaluation_summary
from scheduling.api.values.planning import (
    AppliedReply,
    ApplyRequest,
    JobInput,
    SubmitReply,
    SubmitRequest,
    WhyReply,
)
from scheduling.engine.state import Progress
from scheduling.jobspec.spec import JobKey, JobSpec
from scheduling.models import Evaluation, Source

IDEMPOTENCY = {"Idempotency-Key": "A request repeated with this key gets its first answer again."}


def read(given: JobInput, seed: str = "") -> jobspec.Job:
    if given.source is not None and given.job is None:
        job = jobspec.read_job(
            given.source,
            file=given.file,
            variables=given.variables,
            var_files=given.var_files,
            files=given.files.get,
            seed=seed,
        )
    elif given.job is not None and given.source is None:
        if given.variables or given.var_files:
            raise InvalidInput(Problem('variables need a "source"; a "job" is already evaluated'))
        job = jobspec.job_from_document(given.job)
    else:
        raise InvalidInput(Problem('give either "source" (a job file\'s text) or "job" (its JSON)'))
    return jobspec.placed_by(job, given.algorithm) if given.algorithm else job


def source_of(given: JobInput) -> Source | None:
    if given.source is None or given.algorithm:  # Under an override, the text is not the job.
        return None
    return Source(given.source, given.file, given.variables, given.var_files, given.files)


def submission_of(request: Request, given: SubmitRequest, position: int = 0) -> actions.Submission:
    """A request that is repeated with its key is the same job, even if it calls `uuidv4()`."""
    seed = ""
    if given.source and (key := idempotency_key(request)):
        asked = repr((actor_of(request).name, key, position, given.source))
        seed = salted_hmac("bayplan.seed", asked, algorithm="sha256").hexdigest()
    return actions.Submission(read(given, seed), source_of(given), given.check_index)


def new_seed() -> str:
    return secrets.token_hex(16)


def plan_read(actor: Actor, job: jobspec.Job, seed: str) -> actions.JobPlan:
    """The token carries the seed that the job was read with, so that apply reads the same job."""
    return _with_seed(actions.plan_job(actor, job), seed)


def apply_planned(actor: Actor, given: ApplyRequest) -> actions.Applied:
    seed, _, token = given.token.partition("~")
    if not token:
        raise InvalidInput(Problem("This is not a plan that this server made"))
    submission = actions.Submission(read(given, seed), source_of(given))
    try:
        return actions.apply_job(actor, submission, token)
    except actions.StalePlan as stale:
        stale.fresh = _with_seed(stale.fresh, seed)
        raise


def _with_seed(shown: actions.JobPlan, seed: str) -> actions.JobPlan:
    return replace(shown, token=f"{seed}~{shown.token}")


def idempotency_key(request: Request) -> str:
    return str(request.META.get("HTTP_IDEMPOTENCY_KEY", ""))


def submit_replies(submitted: list[actions.Submitted], wait_s: float) -> list[SubmitReply]:
    """With a wait, each reply carries its evaluation as it stands when all have run."""
    replies = [submit_reply(each) for each in submitted]
    if not wait_s:
        return replies
    ran = await_evaluations([reply.evaluation_id for reply in replies], wait_s)
    return [
        replace(reply, evaluation=evaluation_summary(found, JobKey(reply.namespace, reply.job)))
        if (found := ran.get(reply.evaluation_id))
        else reply
        for reply in replies
    ]


def await_evaluations(ids: list[int], wait_s: float) -> dict[int, Evaluation]:
    """One that is missing was collected: its request is an old one, repeated."""
    deadline, rows = time.monotonic() + wait_s, dict[int, Evaluation]()
    while ids:
        *others, last = ids  # Evaluations run in batches, so the others have probably run too.
        with suppress(actions.NotFound):
            rows[last] = actions.wait_for_evaluation(last, deadline - time.monotonic())
        found = Evaluation.objects.in_bulk(others) if others else {}
        rows |= found
        in_time = time.monotonic() < deadline
        ids = [id for id, row in found.items() if row.result is None and in_time]
    return rows


def submit_reply(submitted: actions.Submitted) -> SubmitReply:
    return SubmitReply(
        namespace=submitted.namespace,
        job=submitted.job,
        version=submitted.version,
        modify_index=submitted.modify_index,
        changed=submitted.changed,
        evaluation_id=submitted.evaluation,
    )


def applied_reply(applied: actions.Applied) -> AppliedReply:
    return AppliedReply(submit_reply(applied.submitted), applied.plan)


def why(spec: JobSpec, node: str, progress: Progress) -> WhyReply:
    snapshot = actions.view().snapshot
    if node not in snapshot.nodes:
        raise actions.NotFound(f'There is no node "{node}".')
    return WhyReply(engine.judge(snapshot, spec, node, progress))
