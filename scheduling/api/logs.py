"""A task's log, a part at a time.

Following is a series of short requests and not one long one, so a reader that goes away
never keeps a thread, and one whose access is revoked gets no further line.
"""

import codecs
from contextlib import closing

from scheduling.api.values.jobs import LogsReply
from scheduling.gateway.logs import LogQuery, read_log

MAX_BYTES = 2**20  # Reading stops at the first piece past this.


def read_text(query: LogQuery) -> LogsReply:
    """Whole characters only: the bytes of a split one are left for the next request."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    text, start, end = "", None, max(query.offset, 0)
    with closing(read_log(query)) as pieces:
        for piece in pieces:
            start = piece.offset if start is None else start
            end = piece.offset + len(piece.data)
            text += decoder.decode(piece.data)
            if end - start >= MAX_BYTES or (query.follow and (text or not piece.data)):
                unread, _ = decoder.getstate()
                return LogsReply(query.task, text, start, end - len(unread), ended=False)
    text += decoder.decode(b"", final=True)
    return LogsReply(query.task, text, end if start is None else start, end, ended=True)
