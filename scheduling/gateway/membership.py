"""Who may speak for a node, and recording that it has come."""

import hashlib
import logging
from collections.abc import Mapping

from accounts.actors import SYSTEM, Actor, Role
from cluster.agent.protocol import VERSION, Hello, Refused
from cluster.models import SIMULATED
from cluster.problems import InvalidInput
from scheduling import actions
from scheduling.gateway.liveness import touch

logger = logging.getLogger(__name__)

UNAVAILABLE = Refused("the server's database is away", retry=True)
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


def refusal(node: str, error: Exception) -> Refused:
    """What to tell an executor whose node could not be stored."""
    if isinstance(error, InvalidInput | actions.Conflict):
        return Refused(str(error))
    logger.error("Node %s could not be registered", node, exc_info=error)
    return Refused("the server could not store this node; its log says why", retry=True)


def register(hellos: Mapping[str, Hello]) -> None:
    touch(hellos)  # First, so that a node which has just come back is not lost again.
    # Before a node can open for work, and only for its own name, whatever each entry says.
    if foreign := {name: it.foreign for name, it in hellos.items() if it.foreign is not None}:
        actions.sync_foreign(foreign)
    actions.register_nodes(SYSTEM, [joining(hello) for hello in hellos.values()])


def joining(hello: Hello) -> actions.Joining:
    # An instance id and a join token together get a node's token, so the id itself is not stored.
    instance = hashlib.sha256(hello.instance.encode()).hexdigest()
    return actions.Joining(hello.spec, hello.executor, instance)
