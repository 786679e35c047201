"""Reading jobs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from django.db.models import Max
from django.db.models.functions import Left
from django.http import HttpResponse
from rest_framework.request import Request

from accounts.permissions import IsOperator
from scheduling import actions
from scheduling.api.show.jobs import diff
from scheduling.jobspec.spec import JobKey
from scheduling.models import Job, JobVersion
from scheduling.nomad.v1.base import NomadView, NotSupported, revision
from scheduling.nomad.v1.listing import Json, Page, in_namespace, page
from scheduling.nomad.v1.show import jobs, plans


class JobBase(NomadView):
    def key(self, id: str) -> JobKey:
        return JobKey(self.query.namespace, id)

    def find(self, id: str) -> Job | None:
        namespace = self.query.namespace
        return Job.objects.filter(namespace=namespace, name=id, purged=False).first()

    def job(self, id: str) -> Job:
        if job := self.find(id):
            return job
        raise actions.NotFound("job not found")

    def whole(self, job: Job) -> Json:
        return jobs.whole(job, job.current, jobs.tally_of(job), sensitive=self.sensitive)


def last_change(job: Job) -> int:
    """The latest revision of the job, of its allocations and of its children."""
    children = Job.objects.filter(parent__gt="", parent=job.name, namespace=job.namespace)
    rows = children if job.schedule else job.allocations.all()
    return max(job.revision, rows.aggregate(last=Max("revision"))["last"] or 0)


class JobList(JobBase):
    def get(self, request: Request) -> HttpResponse:
        return self.read(revision(), self._page)

    def _page(self) -> Page:
        query = self.query
        rows = in_namespace(Job.objects.filter(purged=False), "namespace", query)
        if query.prefix:  # SQLite's own test for a prefix ignores case.
            rows = rows.alias(head=Left("name", len(query.prefix))).filter(head=query.prefix)
        unread = ("source", "payload", "owners", *(() if query.filter else ("document",)))
        rows = rows.select_related("current").defer(*(f"current__{name}" for name in unread))
        return page(rows, query, self._stubs, order=("name", "namespace"), whole=self._document)

    def _stubs(self, rows: Sequence[Job]) -> Iterator[tuple[Job, Json]]:
        for job, stub in jobs.stubs(rows):
            yield job, stub | {"Meta": self._document(job)["Meta"]} if self.query.meta else stub

    def _document(self, job: Job) -> Json:
        whole = jobs.whole(job, job.current, {}, sensitive=self.sensitive)
        del whole["Status"]  # The stub's is the right one, since it counted allocations.
        return whole


class JobDetail(JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        job = self.job(id)
        return self.read(job.revision, lambda: self.whole(job))


class SummaryView(JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        job = self.job(id)
        index = last_change(job)
        return self.read(index, lambda: jobs.summary(job) | {"ModifyIndex": index})


class VersionsView(JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        if self.query.diff_tag:
            raise NotSupported("Tagging a version")
        job = self.job(id)
        return self.read(job.revision, lambda: self._history(job))

    def _history(self, job: Job) -> Json:
        versions = list(job.versions.defer("source", "payload", "owners").order_by("-number"))
        pairs = list(pairwise(versions)) if self.query.diffs else []
        if self.query.diff_version is not None:
            base = _version(job, self.query.diff_version)
            pairs = [(version, base) for version in versions]
        tally, sensitive = jobs.tally_of(job), self.sensitive
        diffs = [plans.diff(job.name, diff(old, new, sensitive=sensitive)) for new, old in pairs]
        return {
            "Versions": [jobs.whole(job, each, tally, sensitive=sensitive) for each in versions],
            "Diffs": diffs or None,
        }


class SubmissionView(JobBase):
    permission_classes = (IsOperator,)

    def get(self, request: Request, id: str) -> HttpResponse:
        job, number = self.job(id), self.query.version
        version = _version(job, job.version if number is None else number)
        if (source := version.source) is None:
            raise actions.NotFound("job source not found")
        submission = {
            "JobID": job.name,
            "Namespace": job.namespace,
            "Version": version.number,
            "Source": source.text,
            "Format": "json" if source.text.lstrip().startswith("{") else "hcl2",
            "VariableFlags": source.variables,
            "Variables": "\n".join(source.var_files.values()),
        }
        return self.read(job.revision, lambda: submission)


class NamespacesView(NomadView):
    def get(self, request: Request) -> HttpResponse:
        """A namespace exists for as long as it has a job."""

        def namespaces() -> list[Json]:
            used = Job.objects.filter(purged=False).values_list("namespace", flat=True).distinct()
            names = sorted(n for n in {"default", *used} if n.startswith(self.query.prefix))
            return [{"Name": name, "Description": ""} for name in names]

        return self.read(revision(), namespaces)


def _version(job: Job, number: int) -> JobVersion:
    if version := job.versions.filter(number=number).first():
        return version
    raise actions.NotFound(f"version {number} not found")
