"""Idempotency keys: a request that is sent again gets its first answer, and does nothing."""

from collections.abc import Callable
from hashlib import sha256

import msgspec
from django.utils.crypto import salted_hmac

from accounts.actors import Actor
from scheduling.actions.change import Change
from scheduling.actions.errors import Conflict
from scheduling.actions.sharing import commit_shared
from scheduling.actions.versions import Submitted
from scheduling.models import Receipt, bulk


def fingerprint(request: object) -> str:
    """A keyed hash, since a plain one would let a short secret in the request be guessed."""
    text = msgspec.json.encode(request, order="deterministic")
    return salted_hmac("bayplan.request", text, algorithm="sha256").hexdigest()


def commit_once(
    actor: Actor, key: str, request: object, step: Callable[[Change], list[Submitted]]
) -> list[Submitted]:
    """Commit `step`, unless this user has sent `key` before. An empty key is always new."""
    if not key:
        return commit_shared(step)
    name, asked = sha256(msgspec.json.encode((actor.name, key))).hexdigest(), fingerprint(request)

    def unless_repeated(change: Change) -> list[Submitted]:
        for first_asked, answer in bulk.select(Receipt, ("request", "answer"), '"key" = %s', name):
            if first_asked != asked:
                raise Conflict("This idempotency key was used for a different request")
            return msgspec.json.decode(answer, type=list[Submitted])
        submitted = step(change)
        answer = msgspec.json.encode(submitted).decode()
        change.add(Receipt(key=name, request=asked, answer=answer, created_at=change.now))
        return submitted

    return commit_shared(unless_repeated)
