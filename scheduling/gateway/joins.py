"""Exchanging join tokens for nodes' own, in batches, since a whole fleet may join at once."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from django.db import transaction

from accounts.actors import Actor
from accounts.tokens import is_shut_out, issue_node_token, revoke_node_tokens
from cluster.agent.protocol import Hello, Refused, Welcome
from cluster.models import Node
from cluster.problems import InvalidInput, Problem
from scheduling import actions
from scheduling.gateway.liveness import heartbeat_s
from scheduling.gateway.loops import each_or_all, in_thread
from scheduling.gateway.membership import UNAVAILABLE, joining, refusal


class _Request(NamedTuple):
    actor: Actor
    hello: Hello
    answer: "asyncio.Future[Welcome | Refused]"


class Joins:
    def __init__(self) -> None:
        self.asked = asyncio.Event()
        self._waiting: dict[str, _Request] = {}

    async def join(self, actor: Actor, hello: Hello) -> Welcome | Refused:
        name = hello.spec.name
        if name in self._waiting:
            return Refused(f'another request to join as "{name}" came first', retry=True)
        answer = asyncio.get_running_loop().create_future()
        self._waiting[name] = _Request(actor, hello, answer)
        self.asked.set()
        return await asyncio.shield(self._waiting[name].answer)

    async def answer(self) -> None:
        batch, self._waiting = self._waiting, {}
        answers: Mapping[str, Welcome | Refused] = {}
        try:
            if batch:
                answers = await in_thread(_answers, batch)
        finally:
            for name, request in batch.items():
                request.answer.set_result(answers.get(name, UNAVAILABLE))


def _answers(batch: Mapping[str, _Request]) -> dict[str, Welcome | Refused]:
    cluster, tokens = actions.position().epoch, dict[str, str]()
    refused = each_or_all(lambda part: tokens.update(_exchange(part)), batch)
    return {name: refusal(name, error) for name, error in refused.items()} | {
        name: Welcome(cluster, token, heartbeat_s()) for name, token in tokens.items()
    }


@transaction.atomic
def _exchange(batch: Mapping[str, _Request]) -> dict[str, str]:
    """The machine that has a name may join again: it may have crashed before saving its token."""
    holders = dict(Node.objects.filter(name__in=list(batch)).values_list("name", "instance"))
    newcomers, returning = defaultdict(list), []
    for name, (actor, hello, _) in batch.items():
        asked = joining(hello)
        if name not in holders:
            newcomers[actor].append(asked)
        elif holders[name] != asked.instance:
            message = (
                f'another machine has joined as "{name}";'
                " choose another name, or have an admin remove that node"
            )
            raise InvalidInput(Problem(message))
        elif is_shut_out(name, actor):
            message = f'the token of "{name}" was revoked; it needs a join token issued since then'
            raise InvalidInput(Problem(message))
        else:
            returning.append(name)
    for actor, joinings in newcomers.items():
        actions.register_nodes(actor, joinings)
    for name in returning:
        revoke_node_tokens(batch[name].actor, [name])
    return {name: issue_node_token(request.actor, name).secret for name, request in batch.items()}
