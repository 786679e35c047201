"""Letting requests that arrive together share one transaction, and so one sync of the disk."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction

from scheduling.actions.change import Change, changing

T = TypeVar("T")
_Request = tuple[Callable[[Change], Any], Future[Any]]

_waiting: deque[_Request] = deque()
_leading = threading.Lock()

held_up = threading.Event()
"""Set while requests of this process wait for the cluster's lock."""


def commit_shared(step: Callable[[Change], T]) -> T:
    """Commit `step`, perhaps on another thread and along with others. None waits for company.

    If any step of a group is refused, nothing is committed and each runs again alone. So a step
    must have no effect outside its `Change`.
    """
    if not connection.in_atomic_block:
        answer: Future[T] = Future()
        _waiting.append((step, answer))
        with _leading:
            if not answer.done():
                _commit_waiting()
        if not answer.cancelled():
            return answer.result()
    with changing() as change:
        return step(change)


def _commit_waiting() -> None:
    group = _take_waiting()
    results: list[Any] = []

    def answer_all() -> None:
        for (_, answer), result in zip(group, results, strict=True):
            answer.set_result(result)

    held_up.set()
    try:
        with changing() as change:
            held_up.clear()
            group += _take_waiting()  # Those that came while the lock was awaited.
            results += [step(change) for step, _ in group]
            transaction.on_commit(answer_all)
    except Exception as error:
        held_up.clear()
        if group[0][1].done():
            raise  # It was committed.
        # When the database fails, the commit may have happened, so it is not tried again.
        is_final = len(group) == 1 or isinstance(error, OperationalError | InterfaceError)
        for _, answer in group:
            if is_final:
                answer.set_exception(error)
            else:
                answer.cancel()


def _take_waiting() -> list[_Request]:
    return [_waiting.popleft() for _ in range(len(_waiting))]
