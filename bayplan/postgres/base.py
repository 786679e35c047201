"""Checking each pooled connection before it is used.

The pool's own check waits for ever on a server that hangs. It also sleeps between one dead
connection and the next, so after a restart requests would fail for as long as any was left.
"""

import select
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn

ANSWER_WITHIN_MS = 2000


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if not self.pool or _answers(connection.pgconn):
            return connection
        connection.close()
        self.pool.drain()  # Whatever ended this one has ended the others too.
        self.pool.putconn(connection)
        return super().get_new_connection(conn_params)


def _answers(server: PGconn) -> bool:
    try:
        server.send_query(b"")
        # The query has one result, and then none when the server is ready for the next.
        return _next_status(server) == ExecStatus.EMPTY_QUERY and _next_status(server) is None
    except (psycopg.OperationalError, TimeoutError):
        return False


def _next_status(server: PGconn) -> int | None:
    readable = select.poll()
    readable.register(server.socket, select.POLLIN)
    while server.is_busy():
        if not readable.poll(ANSWER_WITHIN_MS):
            raise TimeoutError
        server.consume_input()
    result = server.get_result()
    return result.status if result else None
