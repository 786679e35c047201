"""Bytes from a node, cut into replies."""

import pytest

from scheduling.api import logs
from scheduling.gateway.logs import LogPiece, LogQuery

LOG = "naïve 🙂 log\n".encode() + b"\xf0\x9f"  # The task ended in the middle of a character.


@pytest.mark.parametrize("size", range(1, 6))
@pytest.mark.parametrize("follow", [False, True])
def test_no_character_is_split_between_replies(monkeypatch, size, follow):
    def pieces(query):
        yield from (LogPiece(at, LOG[at : at + size]) for at in range(query.offset, len(LOG), size))

    monkeypatch.setattr(logs, "read_log", pieces)
    monkeypatch.setattr(logs, "MAX_BYTES", 5)
    replies = [logs.read_text(LogQuery("node", 1, "main", follow=follow))]
    while not replies[-1].ended and len(replies) < 50:
        query = LogQuery("node", 1, "main", offset=replies[-1].next_offset, follow=follow)
        replies.append(logs.read_text(query))
    assert "".join(reply.text for reply in replies) == "naïve 🙂 log\n\ufffd"
    assert (len(replies) > 1, replies[-1].next_offset) == (True, len(LOG))
