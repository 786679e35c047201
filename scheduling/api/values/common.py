"""Parts that many requests share."""

from typing import Annotated

from msgspec import Meta

from cluster.rest import Input

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Key = Annotated[int, Meta(ge=0, lt=2**53)]
Wait = Annotated[float, Meta(ge=0, le=30, description="Seconds to wait for the evaluation.")]


class PageQuery(Input, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=5000)] = 100
    offset: Count = 0


class InNamespace(Input, frozen=True):
    namespace: str = "default"


class WaitQuery(Input, frozen=True):
    wait: Wait = 0
