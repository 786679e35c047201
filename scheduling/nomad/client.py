"""Talking to a Nomad cluster, with the settings that the `nomad` command reads."""

import asyncio
import ssl
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit

import httpx
import msgspec

from cluster.problems import InvalidInput, Problem

T = TypeVar("T")

DEFAULT_ADDRESS = "http://127.0.0.1:4646"
PAGE = 1000
CONNECTIONS = 24  # By default Nomad allows 100 from one address, and answers 429 to the rest.
TIMEOUT_S = 30.0
WAIT_S = 20  # Of a blocking query. Nomad adds up to a sixteenth.
RATE_LIMIT_PAUSES_S = (0.25, 0.5, 1, 2, 4)
LONGEST_PAUSE_S = 10
_LONGEST_CAUSE = 1000


class NomadError(Exception):
    """Its text is for the user. `status` is 0 where there was no answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(NomadError):
    """Trying again later may help. A write that ends so may have taken effect."""


class Denied(NomadError):
    pass


class NotFound(NomadError):
    pass


class Nomad:
    def __init__(self, environment: Mapping[str, str]) -> None:
        """Raises InvalidInput for a setting that cannot be used."""
        settings = {name: value.strip() for name, value in environment.items() if value.strip()}
        url = _address(settings.get("NOMAD_ADDR", DEFAULT_ADDRESS))
        token = settings.get("NOMAD_TOKEN", "")
        if not (token.isascii() and token.isprintable()):
            raise InvalidInput(Problem("NOMAD_TOKEN holds characters that no token has"))
        self.address = str(url.copy_with(userinfo=b""))
        self.has_token = bool(token)
        name = settings.get("NOMAD_TLS_SERVER_NAME")
        self._extensions = {"sni_hostname": name} if name else {}
        self._turns = asyncio.Semaphore(CONNECTIONS)
        user, _, password = settings.get("NOMAD_HTTP_AUTH", "").partition(":")
        local = url.scheme == "unix"
        self._http = httpx.AsyncClient(
            base_url="http://nomad/v1" if local else f"{str(url).rstrip('/')}/v1",
            transport=httpx.AsyncHTTPTransport(uds=url.path) if local else None,
            headers={"X-Nomad-Token": token} if token else {},
            params={"region": settings["NOMAD_REGION"]} if "NOMAD_REGION" in settings else {},
            auth=(user, password) if user else None,
            verify=_tls(settings),
            timeout=TIMEOUT_S,
            limits=httpx.Limits(max_keepalive_connections=CONNECTIONS),
            trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def get(self, path: str, kind: type[T], /, **query: Any) -> T:
        return self._decoded(await self.send("GET", path, **query), kind)

    async def listed(self, path: str, kind: type[T], /, **query: Any) -> list[T]:
        """Every page of a list. A page can be short or empty and still not be the last."""
        items: list[T] = []
        page: Any = list[kind] | None  # type: ignore[valid-type]
        while True:
            reply = await self.send("GET", path, per_page=PAGE, **query)
            items += self._decoded(reply, page) or ()
            token = reply.headers.get("X-Nomad-NextToken")
            if not token:
                return items
            if token == query.get("next_token"):
                raise Unavailable(f"{self.address} gave the same page of /v1/{path} twice")
            query["next_token"] = token

    async def changed(self, path: str, index: int, **query: Any) -> int:
        """Wait a while for a list to change after `index`, and return where it is now."""
        reply = await self.send("GET", path, per_page=1, index=index, wait=f"{WAIT_S}s", **query)
        return int(reply.headers.get("X-Nomad-Index", 0))

    async def send(
        self, method: str, path: str, body: object = None, /, **query: Any
    ) -> httpx.Response:
        for pause_s in (*RATE_LIMIT_PAUSES_S, None):
            reply = await self._request(method, path, body, query)
            if reply.status_code != httpx.codes.TOO_MANY_REQUESTS or pause_s is None:
                break
            asked = reply.headers.get("Retry-After", "")
            await asyncio.sleep(min(int(asked), LONGEST_PAUSE_S) if asked.isdecimal() else pause_s)
        if not reply.is_success:
            raise self._failure(f"{method} /v1/{path}", reply)
        return reply

    async def _request(
        self, method: str, path: str, body: object, query: Mapping[str, Any]
    ) -> httpx.Response:
        content = None if body is None else msgspec.json.encode(body)
        try:
            async with self._turns:
                return await self._http.request(
                    method, path, content=content, params=query, extensions=self._extensions
                )
        except (httpx.HTTPError, ssl.SSLError) as error:
            cause = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                cause += "; check NOMAD_CACERT and NOMAD_TLS_SERVER_NAME"
            elif self._http.base_url.scheme == "https" and not isinstance(
                error, httpx.ConnectError | httpx.TimeoutException
            ):
                cause += "; if it asks for one, set NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY"
            raise Unavailable(f"cannot reach Nomad at {self.address}: {cause}") from None

    def _failure(self, request: str, reply: httpx.Response) -> NomadError:
        status, cause = reply.status_code, " ".join(reply.text[:_LONGEST_CAUSE].split())
        refused = f"Nomad at {self.address} refused {request} ({status} {cause})"
        if status in (401, 403):
            advice = "NOMAD_TOKEN is unknown, has expired or does not allow it"
            return Denied(f"{refused}: {advice if self.has_token else 'set NOMAD_TOKEN'}", status)
        if status == 429:
            return Unavailable(f"{refused}: it is limiting the rate of requests", status)
        if status > 500 or "cluster leader" in cause:
            return Unavailable(f"Nomad at {self.address} is unavailable ({status} {cause})", status)
        return (NotFound if status == 404 else NomadError)(refused, status)

    def _decoded(self, reply: httpx.Response, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.content, type=kind)
        except msgspec.DecodeError as error:
            what = f"{self.address} did not answer {reply.url.path} as Nomad does"
            raise NomadError(f"{what}: {error}") from None


def job_path(job: str) -> str:
    return f"job/{quote(job, safe='')}"


def _address(text: str) -> httpx.URL:
    with suppress(ValueError, httpx.InvalidURL):
        parts = urlsplit(text)
        if parts.scheme == "unix" or (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        ):
            return httpx.URL(text)
    raise InvalidInput(Problem("NOMAD_ADDR must be an address such as https://nomad.example:4646"))


def _tls(settings: Mapping[str, str]) -> ssl.SSLContext:
    """As in Nomad, naming an authority replaces the system's."""
    context, setting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ""
    try:
        if file := settings.get(setting := "NOMAD_CACERT"):
            context.load_verify_locations(file)
        elif folder := settings.get(setting := "NOMAD_CAPATH"):
            for path in filter(Path.is_file, Path(folder).iterdir()):
                context.load_verify_locations(path)
        else:
            context.load_default_certs()
        setting = "NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY"
        if certificate := settings.get("NOMAD_CLIENT_CERT"):
            context.load_cert_chain(certificate, settings.get("NOMAD_CLIENT_KEY"), password="")
    except OSError as error:
        raise InvalidInput(Problem(f"{setting} cannot be used: {error.strerror}")) from None
    if settings.get("NOMAD_SKIP_VERIFY", "").lower() in ("1", "t", "true"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
