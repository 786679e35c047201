"""HTTP and TCP checks against a task's own ports."""

import asyncio
import os
import ssl
from functools import cache

from cluster.agent.protocol import Assignment, CheckResult
from cluster.taskspec import Check


async def probe(assignment: Assignment, task: str, check: Check, node_address: str) -> CheckResult:
    ports = (p for p in assignment.ports if p.label == check.port and p.task in ("", task))
    if bound := next(ports, None):
        address, port = bound.address, bound.port
    elif check.port.isdecimal():
        address, port = node_address, int(check.port)
    else:
        return CheckResult(check.name, task, False, f'No port is labelled "{check.port}"')
    try:
        async with asyncio.timeout(check.timeout_s):
            passing, output = await (_http if check.type == "http" else _tcp)(address, port, check)
    except TimeoutError:
        passing, output = False, f"No answer within {check.timeout_s:g} s"
    except (OSError, OverflowError) as error:
        number = getattr(error, "errno", None)
        passing, output = False, os.strerror(number) if number else str(error)
    return CheckResult(check.name, task, passing, output)


async def _tcp(address: str, port: int, check: Check) -> tuple[bool, str]:
    _, writer = await asyncio.open_connection(address, port)
    writer.close()
    return True, "Connected"


async def _http(address: str, port: int, check: Check) -> tuple[bool, str]:
    import httpx  # Loaded on first use, to keep an idle agent small.

    headers = [(name, value) for name, values in check.headers.items() for value in values]
    verify = _trusted() if check.protocol == "https" and not check.tls_skip_verify else False
    try:
        origin = httpx.URL(scheme=check.protocol or "http", host=address, port=port)
        url = f"{origin}/{check.path.removeprefix('/')}"
        async with (
            httpx.AsyncClient(verify=verify, trust_env=False, timeout=None) as client,
            client.stream(check.method or "GET", url, headers=headers) as reply,
        ):
            return reply.status_code < 400, f"HTTP {reply.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return False, str(error) or type(error).__name__


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()
