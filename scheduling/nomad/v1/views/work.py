"""Allocations, evaluations and deployments: by id, in lists, and as parts of each other."""

from functools import partial
from typing import TypeVar

from django.db.models import Max, Model, QuerySet
from django.http import HttpResponse
from rest_framework.request import Request

from scheduling import actions
from scheduling.models import Allocation, Evaluation, JobVersion, public_id, with_prefix
from scheduling.nomad.v1.base import NomadView, NotSupported, reply, revision
from scheduling.nomad.v1.listing import Json, Page, in_namespace, page
from scheduling.nomad.v1.requests import PauseBody, PromoteBody
from scheduling.nomad.v1.show import allocations, deployments, evaluations
from scheduling.nomad.v1.views.jobs import JobBase, last_change

M = TypeVar("M", bound=Model)


def by_id(rows: QuerySet[M], id: str) -> M | None:
    return with_prefix(rows, id).first() if len(id) == len(public_id(0)) else None


def find(rows: QuerySet[M], id: str, noun: str) -> M:
    if row := by_id(rows, id):
        return row
    raise actions.NotFound(f"{noun} not found")


def last_of(rows: QuerySet[Allocation] | QuerySet[Evaluation]) -> int:
    return rows.aggregate(last=Max("revision"))["last"] or 0


class AllocationLists(NomadView):
    def allocations(self, rows: QuerySet[Allocation], *, whole: bool = False) -> HttpResponse:
        show = partial(
            allocations.items, resources=self.query.resources, whole=whole, sensitive=self.sensitive
        )
        return self.read(last_of(rows), lambda: page(rows, self.query, show))


class AllocationsView(AllocationLists):
    def get(self, request: Request) -> HttpResponse:
        rows = in_namespace(allocations.rows(), "job__namespace", self.query)
        return self.allocations(with_prefix(rows, self.query.prefix) if self.query.prefix else rows)


class AllocationView(NomadView):
    def get(self, request: Request, id: str) -> HttpResponse:
        row = find(allocations.rows(), id, "alloc")

        def whole() -> Json:
            for _, item in allocations.items([row], whole=True, sensitive=self.sensitive):
                return item
            raise actions.NotFound("alloc not found")

        return self.read(row.revision, whole)


class JobAllocationsView(AllocationLists, JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        job = self.find(id)
        return self.allocations(job.allocations.all() if job else Allocation.objects.none())


class EvaluationsView(NomadView):
    def get(self, request: Request) -> HttpResponse:
        return self.read(revision(), self._page)

    def _page(self) -> Page:
        query, prefix = self.query, self.query.prefix.lower()
        rows = in_namespace(evaluations.rows(), "job__namespace", query)
        if query.job:
            rows = rows.filter(job__name=query.job)
        if prefix:
            rows = with_prefix(rows, prefix) | with_prefix(rows, evaluations.mirrored(prefix))
        return page(
            rows,
            query,
            lambda chunk: (
                (row, item)
                for row, item in evaluations.items(chunk)
                if item["ID"].startswith(prefix) and query.status in ("", item["Status"])
            ),
        )


class EvaluationView(NomadView):
    def get(self, request: Request, id: str) -> HttpResponse:
        if row := by_id(evaluations.rows(), id):
            return self.read(row.revision, partial(_with_deployment, row))
        waiting = find(evaluations.rows(), evaluations.mirrored(id), "eval")
        return self.read(waiting.revision, lambda: evaluations.blocked(waiting))


def _with_deployment(row: Evaluation) -> Json:
    return evaluations.evaluation(row) | {"DeploymentID": deployments.id_for(row)}


class EvaluationAllocationsView(AllocationLists):
    def get(self, request: Request, id: str) -> HttpResponse:
        row, rows = by_id(Evaluation.objects.all(), id), allocations.rows()
        return self.allocations(
            rows.filter(job=row.job_id, evaluation_id=row.id) if row else rows.none()
        )


class JobEvaluationsView(JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        job = self.find(id)
        rows = evaluations.rows().filter(job=job) if job else Evaluation.objects.none()
        return self.read(last_of(rows), lambda: page(rows, self.query, evaluations.items))


class DeploymentsView(NomadView):
    def get(self, request: Request) -> HttpResponse:
        rows = in_namespace(deployments.rows(), "job__namespace", self.query)
        rows = with_prefix(rows, self.query.prefix) if self.query.prefix else rows
        return self.read(revision(), lambda: page(rows, self.query, deployments.items))


class DeploymentView(NomadView):
    def get(self, request: Request, id: str) -> HttpResponse:
        version = _deployment(id)
        return self.read(last_change(version.job), lambda: deployments.deployment(version))


class DeploymentAllocationsView(AllocationLists):
    def get(self, request: Request, id: str) -> HttpResponse:
        version = _deployment(id)
        return self.allocations(version.job.allocations.filter(version=version))


class JobDeploymentsView(JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        job = self.find(id)
        rows = deployments.rows().filter(job=job) if job else JobVersion.objects.none()
        index = last_change(job) if job else revision()
        return self.read(index, lambda: page(rows, self.query, deployments.items))


class LatestDeploymentView(JobBase):
    def get(self, request: Request, id: str) -> HttpResponse:
        job = self.find(id)
        version = deployments.rows().filter(job=job).order_by("number").last() if job else None
        index = last_change(job) if job else revision()
        return self.read(index, lambda: version and deployments.deployment(version))


class PromoteView(NomadView):
    def put(self, request: Request, id: str) -> HttpResponse:
        body, version = self.body(PromoteBody), _current_deployment(id)
        groups = {g.name for g in version.spec.groups if g.update and g.update.canary}
        if not body.all and set(body.groups or ()) != groups:
            raise NotSupported("Promoting only some of a job's groups")
        return _updated(actions.promote_rollout(self.actor, version.job.key).submitted)

    post = put


class FailView(NomadView):
    def put(self, request: Request, id: str) -> HttpResponse:
        return _updated(actions.fail_rollout(self.actor, _current_deployment(id).job.key))

    post = put


class PauseView(NomadView):
    def put(self, request: Request, id: str) -> HttpResponse:
        body, key = self.body(PauseBody), _current_deployment(id).job.key
        return _updated(actions.pause_rollout(self.actor, key, paused=body.pause))

    post = put


def _deployment(id: str) -> JobVersion:
    return find(deployments.rows(), id, "deployment")


def _current_deployment(id: str) -> JobVersion:
    version = _deployment(id)
    if version.job.current_id != version.id:
        raise actions.Conflict(f"This deployment has ended: version {version.job.version} is newer")
    return version


def _updated(done: actions.Submitted) -> HttpResponse:
    index = revision()
    content = {"EvalID": public_id(done.evaluation), "DeploymentModifyIndex": index, "Index": index}
    return reply(content, index)
