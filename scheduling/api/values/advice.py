"""Changes that Bayplan proposes."""

from typing import Annotated

from msgspec import Meta

from cluster.rest import Input
from cluster.value import Value
from scheduling.api.values.common import Key
from scheduling.engine.rebalancing import Figure, Goal, Move
from scheduling.engine.result import Plan
from scheduling.engine.suggestions import Suggestion

MAX_MOVES = 200


class SuggestReply(Value, frozen=True):
    items: list[Suggestion]


class RebalanceRequest(Input, frozen=True):
    """Without a `pool`, work may move between any nodes that its job allows."""

    goal: Goal = Goal.EVEN
    pool: str = ""
    max_moves: Annotated[int, Meta(ge=1, le=MAX_MOVES)] = 10


class RebalanceReply(Value, frozen=True):
    moves: tuple[Move, ...]
    figures: tuple[Figure, ...]
    plans: list[Plan]


class MoveRequest(Input, frozen=True):
    """The node that each allocation goes to, by the allocation's id."""

    moves: Annotated[dict[Key, str], Meta(min_length=1, max_length=MAX_MOVES)]
