import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from cluster.agent.protocol import LOG_CHUNK_BYTES, CancelLog, LogChunk, ReadLog
from scheduling.gateway import bus, logs, relay
from scheduling.gateway.logs import LogQuery, LogUnavailable, read_log
from tests.gateway.support import DEADLINE_S, Executor, node


@pytest.fixture
def reading(url):
    """Starts to read a log, and gives a function that waits for the whole of it."""
    with ThreadPoolExecutor() as pool:

        def start(**options):
            query = LogQuery("n1", 7, "main", **options)
            whole = pool.submit(lambda: b"".join(piece.data for piece in read_log(query)))
            return lambda: whole.result(DEADLINE_S)

        yield start


def answer(executor, read, log):
    for offset in range(read.offset, len(log), LOG_CHUNK_BYTES):
        executor.send(LogChunk(read.request, log[offset : offset + LOG_CHUNK_BYTES], offset))
    executor.send(LogChunk(read.request, offset=len(log), end=True))


def test_the_request_reaches_the_node_as_it_was_made(ready, reading):
    executor = ready()
    whole = reading(stream="stderr", offset=-5)
    read = executor.expect(ReadLog)
    assert read == ReadLog(read.request, 7, "main", "stderr", -5)
    executor.send(LogChunk(read.request, b"tail\n", 95, end=True))
    assert whole() == b"tail\n"


def test_a_long_log_is_asked_for_a_window_at_a_time(ready, reading):
    executor, log = ready(), random.Random(1).randbytes(relay.WINDOW_BYTES + 3 * LOG_CHUNK_BYTES)
    whole = reading()
    first = executor.expect(ReadLog)
    answer(executor, first, log)
    assert executor.receive() == CancelLog(first.request)
    second = executor.expect(ReadLog)
    assert second.offset == relay.WINDOW_BYTES
    answer(executor, second, log)
    assert whole() == log


@pytest.mark.parametrize("lost", [0, 1, 3], ids=["the first", "a later one", "the last"])
def test_a_lost_chunk_is_asked_for_again(ready, reading, monkeypatch, lost):
    executor, log, reply = ready(), random.Random(2).randbytes(3 * LOG_CHUNK_BYTES), bus.reply
    whole = reading()
    first = executor.expect(ReadLog)

    async def lossy(channel, note):
        is_chunk = isinstance(note, bus.Relayed)
        if not is_chunk or (note.chunk.request, note.number) != (first.request, lost):
            await reply(channel, note)

    monkeypatch.setattr(bus, "reply", lossy)
    answer(executor, first, log)
    answer(executor, next(m for m in iter(executor.receive, None) if isinstance(m, ReadLog)), log)
    assert whole() == log


def test_following_goes_on_where_it_was_when_the_agent_connects_again(url, ready):
    executor = ready()
    pieces = (p.data for p in read_log(LogQuery("n1", 7, "main", follow=True)) if p.data)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(next, pieces)
        executor.send(LogChunk(executor.expect(ReadLog).request, b"one "))
        assert first.result(DEADLINE_S) == b"one "
        executor = Executor(url, executor.token, node())
        executor.welcomed()
        rest = pool.submit(b"".join, pieces)
        while not rest.done():
            with suppress(TimeoutError):
                if isinstance(read := executor.receive(timeout=0.1), ReadLog):
                    answer(executor, read, b"one two")
        assert rest.result(DEADLINE_S) == b"two"


@pytest.mark.parametrize("silently", [False, True])
def test_the_node_is_told_when_its_reader_has_gone(ready, monkeypatch, silently):
    executor, broadcast = ready(), bus.broadcast

    async def lossy(note):
        if not (silently and isinstance(note, bus.Leaving)):
            await broadcast(note)

    monkeypatch.setattr(bus, "broadcast", lossy)
    monkeypatch.setattr(bus, "LEASE_S", 2 * bus.RENEW_S if silently else 3600)
    with closing(read_log(LogQuery("n1", 7, "main", follow=True))) as pieces:
        assert next(pieces).data == b""
    assert executor.expect(ReadLog).request == executor.expect(CancelLog).request


def test_another_node_cannot_answer(ready, reading):
    executor, other = ready("n1"), ready("n2")
    whole = reading()
    read = executor.expect(ReadLog)
    other.send(LogChunk(read.request, b"forged", end=True))
    other.report(1)
    answer(executor, read, b"true")
    assert whole() == b"true"


def test_the_nodes_error_reaches_the_reader(ready, reading):
    executor = ready()
    whole = reading()
    executor.send(LogChunk(executor.expect(ReadLog).request, end=True, error="no such task"))
    with pytest.raises(LogUnavailable, match="no such task"):
        whole()


def test_an_absent_agent_is_named(reading, monkeypatch):
    monkeypatch.setattr(logs, "PATIENCE_S", bus.RENEW_S)
    with pytest.raises(LogUnavailable, match='the agent of node "n1" is not connected'):
        reading()()
