"""Jobs and evaluations, as they stand."""

from rest_framework.request import Request

from accounts.authentication import actor_of
from accounts.permissions import IsOperator
from cluster.rest import ValueView, endpoint
from scheduling import actions, jobspec
from scheduling.api.show import jobs as show
from scheduling.api.show.events import job_events
from scheduling.api.values.common import InNamespace, PageQuery, WaitQuery
from scheduling.api.values.jobs import (
    DiffQuery,
    DiffReply,
    EvaluationPage,
    EvaluationQuery,
    EvaluationSummary,
    EventList,
    JobDetail,
    JobPage,
    JobPageQuery,
    JobQuery,
    RolloutReply,
    SourceQuery,
    SourceReply,
    VersionPage,
)
from scheduling.api.values.planning import SubmitReply, SubmitRequest, WhyQuery, WhyReply
from scheduling.api.views.base import CONFLICTS, ActionView, narrowed, page, sees_sensitive
from scheduling.api.views.submitting import (
    IDEMPOTENCY,
    idempotency_key,
    submission_of,
    submit_replies,
    why,
)
from scheduling.jobspec.spec import JobKey
from scheduling.models import Evaluation, Job, JobVersion

_ORDERS = {"recent": ("-modify_index", "-id"), "id": ("name", "namespace")}


class JobsView(ActionView):
    @endpoint()
    def get(self, request: Request, query: JobQuery) -> JobPage:
        """List jobs, in every namespace unless one is named."""
        jobs = narrowed(
            Job.objects.filter(purged=False).order_by(*_ORDERS[query.order]),
            {
                "namespace": query.namespace,
                "name__icontains": query.search or None,
                "status__in": query.status,
                "type__in": query.type,
                "pool": query.pool,
                "parent": query.parent,
            },
        )
        return JobPage(jobs.count(), show.job_summaries(page(jobs, query)))

    @endpoint(also=CONFLICTS, headers=IDEMPOTENCY)
    def post(self, request: Request, body: SubmitRequest, query: WaitQuery) -> SubmitReply:
        """Store a job, to be planned afresh and placed."""
        submitted = actions.submit_jobs(
            actor_of(request),
            [submission_of(request, body)],
            idempotency_key=idempotency_key(request),
        )
        return submit_replies(submitted, query.wait)[0]


class QueueView(ValueView):
    @endpoint()
    def get(self, request: Request, query: PageQuery) -> JobPage:
        """List the jobs that wait for room, by priority and then age."""
        jobs = actions.queue()
        return JobPage(jobs.count(), show.job_summaries(page(jobs, query)))


class JobView(ValueView):
    @endpoint()
    def get(self, request: Request, id: str, query: InNamespace) -> JobDetail:
        """Show a job."""
        job = actions.get_job(JobKey(query.namespace, id))
        return show.job_detail(job, sensitive=sees_sensitive(request))


class JobVersionsView(ValueView):
    @endpoint()
    def get(self, request: Request, id: str, query: JobPageQuery) -> VersionPage:
        """List a job's versions, the latest first, each with what it changed."""
        job = actions.get_job(JobKey(query.namespace, id))
        versions = job.versions.defer("spec", "source", "payload", "owners").order_by("-number")
        with_previous = list(versions[query.offset : query.offset + query.limit + 1])
        items = show.version_summaries(job, with_previous, sensitive=sees_sensitive(request))
        return VersionPage(versions.count(), items[: query.limit])


class JobDiffView(ValueView):
    @endpoint()
    def get(self, request: Request, id: str, query: DiffQuery) -> DiffReply:
        """Compare two versions. `new` is the current one unless it is given."""
        job = actions.get_job(JobKey(query.namespace, id))
        old, new = _version(job, query.old), _version(job, query.new)
        return DiffReply(show.diff(old, new, sensitive=sees_sensitive(request)))


class JobSourceView(ValueView):
    permission_classes = (IsOperator,)

    @endpoint()
    def get(self, request: Request, id: str, query: SourceQuery) -> SourceReply:
        """Show the text of a version."""
        version = _version(actions.get_job(JobKey(query.namespace, id)), query.version)
        source = version.source
        if source is None:
            return SourceReply(version.number, jobspec.write_job(version.document), generated=True)
        return SourceReply(
            version.number,
            source.text,
            generated=False,
            file=source.file,
            variables=source.variables,
            var_files=source.var_files,
            files=source.files,
        )


class JobEventsView(ValueView):
    @endpoint()
    def get(self, request: Request, id: str, query: InNamespace) -> EventList:
        """List what has lately happened to a job and its allocations."""
        job = actions.get_job(JobKey(query.namespace, id))
        return EventList(job_events(job, sensitive=sees_sensitive(request)))


class JobRolloutView(ValueView):
    @endpoint()
    def get(self, request: Request, id: str, query: InNamespace) -> RolloutReply:
        """Show how far the current version has come."""
        job = actions.get_job(JobKey(query.namespace, id))
        return show.rollout(job, actions.view().snapshot)


class JobWhyView(ValueView):
    @endpoint()
    def get(self, request: Request, id: str, query: WhyQuery) -> WhyReply:
        """Say whether one more instance of a stored job would fit on a node, and if not, why."""
        job = actions.get_job(JobKey(query.namespace, id))
        return why(job.current.spec, query.node, actions.progress_of(job))


class EvaluationsView(ValueView):
    @endpoint()
    def get(self, request: Request, query: EvaluationQuery) -> EvaluationPage:
        """List evaluations, the latest first."""
        rows = narrowed(
            Evaluation.objects.select_related("job").order_by("-id"),
            {"job__namespace": query.namespace, "job__name": query.job, "status__in": query.status},
        )
        items = [show.evaluation_summary(row, row.job.key) for row in page(rows, query)]
        return EvaluationPage(rows.count(), items)


class EvaluationView(ValueView):
    @endpoint()
    def get(self, request: Request, id: int, query: WaitQuery) -> EvaluationSummary:
        """Show an evaluation, optionally waiting until it has run."""
        job = Evaluation.objects.filter(id=id).values_list("job__namespace", "job__name").first()
        if job is None:
            raise actions.NotFound(f"There is no evaluation {id}.")
        return show.evaluation_summary(actions.wait_for_evaluation(id, query.wait), JobKey(*job))


def _version(job: Job, number: int | None) -> JobVersion:
    number = job.version if number is None else number
    if version := job.versions.defer("spec", "payload", "owners").filter(number=number).first():
        return version
    raise actions.NotFound(f'Job "{job}" has no version {number}.')
