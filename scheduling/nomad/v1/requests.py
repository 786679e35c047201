"""What Nomad's clients send. As in Nomad, an unknown field or parameter is passed over."""

from typing import Annotated, Any, Self

import msgspec
from django.http import QueryDict

from cluster.durations import MINUTE, SECOND, parse_duration
from cluster.problems import InvalidInput, Problem
from cluster.rest import Input
from cluster.rest.signature import refuse_nul
from cluster.value import Value

ALL_NAMESPACES = "*"
LONGEST_WAIT = 10 * MINUTE

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class Query(Value, frozen=True):
    namespace: str = "default"
    index: Count = 0
    wait: str = "5m"

    prefix: str = ""
    filter: str = ""
    per_page: Count = 0
    next_token: str = ""
    reverse: bool = False

    job: str = ""
    status: str = ""
    meta: bool = False
    resources: bool = False
    purge: bool = False
    diffs: bool = False
    diff_version: Count | None = None
    diff_tag: str = ""
    version: Count | None = None
    idempotency_token: str = ""
    node_id: str = ""

    task: str = ""
    type: str = ""
    origin: str = "start"
    offset: Count = 0
    follow: bool = False
    plain: bool = False

    @classmethod
    def read(cls, parameters: QueryDict) -> Self:
        given = {name: value for name, value in parameters.items() if value}
        refuse_nul(*given.values())
        try:
            query = msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise InvalidInput(Problem(f"query: {error}")) from error
        if parse_duration(query.wait) is None:
            raise InvalidInput(Problem(f'query: wait is "{query.wait}", not a time such as "30s"'))
        return query

    @property
    def wait_s(self) -> float:
        return min(parse_duration(self.wait) or 5 * MINUTE, LONGEST_WAIT) / SECOND


def _nomad_name(name: str) -> str:
    return "".join(w.upper() if w in ("id", "hcl") else w.capitalize() for w in name.split("_"))


class Body(Input, frozen=True, forbid_unknown_fields=False, rename=_nomad_name):
    pass


class JobSubmission(Body, frozen=True):
    source: str = ""
    format: str = ""
    variable_flags: dict[str, str] | None = None
    variables: str = ""


class JobBody(Body, frozen=True):
    job: dict[str, Any]
    diff: bool = False
    submission: JobSubmission | None = None
    enforce_index: bool = False
    job_modify_index: Count = 0
    preserve_counts: bool = False
    preserve_resources: bool = False


class ParseBody(Body, frozen=True):
    job_hcl: str
    variables: str = ""
    canonicalize: bool = False


class ScaleBody(Body, frozen=True):
    target: dict[str, str]
    count: Count | None = None
    enforce_index: bool = False
    job_modify_index: Count = 0


class RevertBody(Body, frozen=True):
    job_version: Count
    enforce_prior_version: Count | None = None


class DispatchBody(Body, frozen=True):
    payload: bytes | None = None
    meta: dict[str, str] | None = None
    id_prefix_template: str = msgspec.field(default="", name="IdPrefixTemplate")
    priority: int = 0


class DrainSpec(Body, frozen=True):
    deadline: Annotated[int, msgspec.Meta(le=2**63 - 1)] = 0  # 0 is none, and below 0 is now.
    ignore_system_jobs: bool = False


class DrainBody(Body, frozen=True):
    drain_spec: DrainSpec | None = None
    mark_eligible: bool = False


class EligibilityBody(Body, frozen=True):
    eligibility: str


class PromoteBody(Body, frozen=True):
    all: bool = False
    groups: list[str] | None = None


class PauseBody(Body, frozen=True):
    pause: bool = False
