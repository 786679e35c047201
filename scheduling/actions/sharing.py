"""Letting requests that arrive together share one transaction, and so one sync of the disk."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction

from scheduling.actions import ledger
from scheduling.actions.change import Change, changing

T = TypeVar("T")
_Request = tuple[Callable[[Change], Any], Future[Any]]

_waiting: deque[_Request] = deque()
_leading = threading.Lock()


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

    try:
        is_worker_busy = ledger.position().summoned
        with changing() as change:
            change.in_stream = is_worker_busy
            group += _take_waiting()  # Those that came while the lock was awaited.
            results += [step(change) for step, _ in group]
            transaction.on_commit(answer_all)
    except Exception as error:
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
