"""Checking, planning, submitting and changing jobs."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.http import HttpResponse
from rest_framework.request import Request

from cluster.problems import InvalidInput, Problem
from scheduling import actions, jobspec
from scheduling.jobspec.spec import JobKey
from scheduling.models import Job, Source, public_id
from scheduling.nomad.v1.base import NotSupported, reply, revision
from scheduling.nomad.v1.listing import Json
from scheduling.nomad.v1.requests import DispatchBody, JobBody, ParseBody, RevertBody, ScaleBody
from scheduling.nomad.v1.show import jobs, plans
from scheduling.nomad.v1.views.jobs import JobBase, JobDetail, JobList, last_change

VAR_FILE = "variables.hcl"


class Submitting(JobBase):
    def submitted(self, body: JobBody, id: str | None = None) -> jobspec.Job:
        """The job as it is to be stored. As in Nomad, the query's namespace beats the job's."""
        named = {"Namespace": self.query.namespace} if self.request.GET.get("namespace") else {}
        job = jobspec.job_from_document(body.job | named)
        jobspec.check_complete(job.document)
        if id not in (None, job.spec.id):
            raise InvalidInput(
                Problem(f'the job\'s ID is "{job.spec.id}", and the path says "{id}"')
            )
        if body.job.get("Stop"):
            raise NotSupported('Submitting a job with "Stop" set')
        if body.preserve_resources:
            raise NotSupported("-preserve-resources")
        stored = _stored(job.spec.key)
        if stored is None:
            return job
        if body.preserve_counts:
            counts = {group.name: group.count for group in stored.current.spec.groups}
            for group in job.spec.groups:
                job = jobspec.scaled(job, group.name, counts.get(group.name, group.count))
        # The same job in other words, such as what `inspect` printed, is no new version.
        current = jobspec.Job(stored.current.document, stored.current.spec)
        return job if jobspec.diff(current.document, job.document) else current

    def register(self, id: str | None = None) -> HttpResponse:
        body = self.body(JobBody)
        job, index = self.submitted(body, id), _expected(body)
        with _enforcing(index):
            submission = actions.Submission(job, _source(body), index)
            token = self.query.idempotency_token
            [done] = actions.submit_jobs(self.actor, [submission], idempotency_key=token)
        template = {"EvalID": ""} if job.spec.is_template else {}
        return _written(done, Warnings=plans.warnings(job.spec.notices), **template)


class JobsView(Submitting, JobList):
    def put(self, request: Request) -> HttpResponse:
        return self.register()

    post = put


class JobView(Submitting, JobDetail):
    def put(self, request: Request, id: str) -> HttpResponse:
        return self.register(id)

    post = put

    def delete(self, request: Request, id: str) -> HttpResponse:
        return _written(
            actions.stop_job(self.actor, self.key(id), purge=self.query.purge).submitted
        )


class ValidateView(Submitting):
    def put(self, request: Request) -> HttpResponse:
        body = self.body(JobBody)
        result: Json = {"DriverConfigValidated": True, "ValidationErrors": None, "Error": ""}
        try:
            notices = actions.plan_job(self.actor, self.submitted(body)).plan.notices
        except InvalidInput as error:
            result.update(ValidationErrors=list(map(str, error.problems)), Error=str(error))
            notices = ()
        return reply(result | {"Warnings": plans.warnings(notices)}, revision())

    post = put


class PlanView(Submitting):
    def put(self, request: Request, id: str) -> HttpResponse:
        body = self.body(JobBody)
        job = self.submitted(body, id)
        shown, view = actions.plan_job(self.actor, job), actions.view()
        return reply(plans.plan(shown, job.spec, view.snapshot, with_diff=body.diff), view.revision)

    post = put


class ParseView(JobBase):
    def put(self, request: Request) -> HttpResponse:
        body = self.body(ParseBody)
        var_files = {VAR_FILE: body.variables} if body.variables else {}
        document = jobspec.read_document(body.job_hcl, var_files=var_files)
        if body.canonicalize:
            document = jobspec.for_nomad(jobspec.job_from_document(document).document)
        return reply(document, revision())

    post = put


class ScaleView(JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        job = self.job(id)
        return self.read(last_change(job), lambda: jobs.scale_status(job))

    def put(self, request: Request, id: str) -> HttpResponse:
        body = self.body(ScaleBody)
        if body.count is None:
            raise NotSupported("A scaling event without a Count")
        group, index = body.target.get("Group", ""), body.job_modify_index or _expected(body)
        with _enforcing(index):
            done = actions.scale_job(self.actor, self.key(id), group, body.count, check_index=index)
        return _written(done.submitted)

    post = put


class RevertView(JobBase):
    def put(self, request: Request, id: str) -> HttpResponse:
        body, job = self.body(RevertBody), self.job(id)
        prior = body.enforce_prior_version
        if prior not in (None, job.version):
            raise actions.Conflict(f"Current job has version {job.version}; enforcing {prior}")
        index = None if prior is None else job.modify_index
        done = actions.revert_job(self.actor, job.key, body.job_version, check_index=index)
        return _written(done.submitted)

    post = put


class DispatchView(JobBase):
    def put(self, request: Request, id: str) -> HttpResponse:
        body, template = self.body(DispatchBody), self.job(id)
        if body.id_prefix_template:
            raise NotSupported("-id-prefix-template")
        if body.priority not in (0, template.priority):
            raise NotSupported("A priority for one dispatch")
        child = actions.dispatch_job(
            self.actor,
            template.key,
            body.meta or {},
            body.payload or b"",
            idempotency_key=self.query.idempotency_token,
        )
        return _written(child, DispatchedJobID=child.job, JobCreateIndex=child.modify_index)

    post = put


class ForceLaunchView(JobBase):
    def put(self, request: Request, id: str) -> HttpResponse:
        return _written(actions.launch_job(self.actor, self.key(id)))

    post = put


def _stored(key: JobKey) -> Job | None:
    rows = Job.objects.filter(namespace=key.namespace, name=key.id, purged=False)
    return rows.select_related("current").first()


def _source(body: JobBody) -> Source | None:
    given = body.submission
    if given is None or not given.source:
        return None
    var_files = {VAR_FILE: given.variables} if given.variables else {}
    return Source(given.source, variables=given.variable_flags or {}, var_files=var_files)


def _expected(body: JobBody | ScaleBody) -> int | None:
    return body.job_modify_index if body.enforce_index else None


@contextmanager
def _enforcing(index: int | None) -> Iterator[None]:
    """The command knows a failed `-check-index` by its first words."""
    try:
        yield
    except actions.Conflict as error:
        if index is None:
            raise
        raise actions.Conflict(f"Enforcing job modify index {index}: {error}") from error


def _written(done: actions.Submitted, **fields: object) -> HttpResponse:
    index = revision()
    content = {
        "EvalID": public_id(done.evaluation),
        "EvalCreateIndex": done.evaluation,
        "JobModifyIndex": done.modify_index,
        "Index": index,
    }
    return reply(content | fields, index)
