"""Who may speak for a node, and recording that it has come."""

import hashlib
from collections.abc import Mapping

from django.db import transaction

from accounts.actors import SYSTEM, Actor, Role
from accounts.tokens import issue_node_token, revoke_node_tokens
from cluster.agent.protocol import VERSION, Hello
from cluster.models import SIMULATED, Node
from cluster.problems import InvalidInput, Problem
from scheduling import actions
from scheduling.gateway.liveness import touch

MAX_NAME = 255
MAX_EXECUTOR = 32


def objection(actor: Actor, hello: Hello) -> str:
    """Why this greeting is refused, or nothing."""
    name = hello.spec.name
    if hello.protocol != VERSION:
        return (
            f"the agent speaks protocol {hello.protocol} and the server speaks {VERSION};"
            " install the same version of Bayplan on both"
        )
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        return f"a node's name is 1 to {MAX_NAME} printable characters, with no space at its ends"
    if actor.role is Role.AGENT and actor.name != name:
        return f'this token speaks for node "{actor.name}", not for "{name}"'
    if not hello.instance:
        return "the greeting has no instance id"
    if hello.executor == SIMULATED or not 0 < len(hello.executor) <= MAX_EXECUTOR:
        return "the greeting names no real executor"
    return ""


@transaction.atomic
def join(actor: Actor, hello: Hello) -> str:
    """Exchange a join token for the node's own.

    The machine that has a name may join again, since it may have crashed before saving its token.
    """
    name = hello.spec.name
    holder = Node.objects.filter(name=name).values_list("instance", flat=True).first()
    if holder not in (None, _digest(hello.instance)):
        message = (
            f'another machine has joined as "{name}";'
            " choose another name, or have an admin remove that node"
        )
        raise InvalidInput(Problem(message))
    if holder is None:
        actions.register_nodes(actor, [_joining(hello)])
    else:
        revoke_node_tokens(actor, [name])
    return issue_node_token(actor, name).secret


def register(hellos: Mapping[str, Hello]) -> None:
    touch(hellos)  # First, so that a node which has just come back is not lost again.
    actions.register_nodes(SYSTEM, [_joining(hello) for hello in hellos.values()])


def _joining(hello: Hello) -> actions.Joining:
    return actions.Joining(hello.spec, hello.executor, _digest(hello.instance))


def _digest(instance: str) -> str:
    """An instance id and a join token together get a node's token, so the id is not stored."""
    return hashlib.sha256(instance.encode()).hexdigest()
