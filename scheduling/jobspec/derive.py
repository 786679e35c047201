"""Jobs that are made from another: rescaled, placed otherwise, or one launch of a template."""

from collections.abc import Mapping

from cluster.nodespec.spec import Algorithm
from cluster.problems import InvalidInput, Problem, did_you_mean
from scheduling.jobspec.documents import Document, like
from scheduling.jobspec.meta import PREFIX
from scheduling.jobspec.reader import Job, job_from_document
from scheduling.jobspec.spec import Parameterized

MAX_PAYLOAD = 16 * 1024


def scaled(job: Job, group: str, count: int) -> Job:
    groups = job.document["TaskGroups"]
    names = [each["Name"] for each in groups]
    if group not in names:
        raise InvalidInput(Problem(f'the job has no group "{group}"{did_you_mean(group, names)}'))
    groups = [_with(each, Count=count) if each["Name"] == group else each for each in groups]
    return job_from_document(_with(job.document, TaskGroups=groups))


def placed_by(job: Job, algorithm: Algorithm) -> Job:
    """The same job with one algorithm for all its groups, whatever each had chosen."""

    def choosing(holder: Document, choice: str | None) -> Document:
        placement = {**holder.get("Placement", {}), "Algorithm": choice}
        meta = {k: v for k, v in holder.get("Meta", {}).items() if k != f"{PREFIX}algorithm"}
        return _with(
            holder, Placement=placement if any(placement.values()) else None, Meta=meta or None
        )

    groups = [choosing(group, None) for group in job.document["TaskGroups"]]
    return job_from_document(_with(choosing(job.document, str(algorithm)), TaskGroups=groups))


def child(job: Job, id: str, meta: Mapping[str, str] = {}, payload: bytes = b"") -> Job:
    """One launch. The payload is checked but not kept, since it is no part of the document.

    Dispatching a job that is also periodic gives a periodic job, as in Nomad.
    """
    parameters = job.spec.parameterized
    problems = _dispatch_problems(parameters or Parameterized("forbidden"), meta, payload)
    if problems:
        raise InvalidInput(*map(Problem, problems))
    launched = _with(
        job.document,
        ID=id,
        Name=id,
        ParentID=job.spec.id,
        Dispatched=bool(parameters),
        Meta={**job.document.get("Meta", {}), **meta},
        ParameterizedJob=None,
        After=None,
        Periodic=job.document.get("Periodic") if parameters else None,
    )
    return job_from_document(launched)


def _dispatch_problems(
    parameters: Parameterized, meta: Mapping[str, str], payload: bytes
) -> list[str]:
    # Whoever dispatches may not change how the job is placed.
    known = {*parameters.meta_required, *parameters.meta_optional}
    allowed = {key for key in known if not key.startswith(PREFIX)}
    problems = [
        *(
            f'the meta key "{key}" is required'
            for key in parameters.meta_required
            if key not in meta
        ),
        *(
            f'the job does not take the meta key "{key}"{did_you_mean(key, allowed)}'
            for key in meta
            if key not in allowed
        ),
    ]
    if parameters.payload == ("forbidden" if payload else "required"):
        problems.append(f"a payload is {parameters.payload} for this job")
    if len(payload) > MAX_PAYLOAD:
        problems.append(f"the payload has {len(payload):,} bytes, and the limit is {MAX_PAYLOAD:,}")
    return problems


def _with(record: Document, **changes: object) -> Document:
    changed = like(record)
    changed.update(record, **changes)
    return changed
