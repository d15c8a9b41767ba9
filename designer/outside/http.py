"""HTTP behind the address guard, with caps on time and size. Import it late: httpx2 is slow to load.

    async with guarded_client() as client:
        answer = await fetch(client, Call("POST", url, {"Content-Type": "application/json"}, body))

`fetch` makes one try, and gives an Answer whatever its status. Without one it raises CallFailed, whose `left` says
whether the server may have seen the request. A library that brings its own protocol, such as MCP's, takes the client.
"""

import asyncio
import logging
import ssl
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal

import httpcore2
import httpx2

from designer.errors import UserError
from designer.limits import REPLY_BYTES, REPLY_SECONDS
from designer.outside import guard

CONNECT_SECONDS = 10
MOST_REDIRECTS = 5
READING_METHODS = ("GET", "HEAD")
_A_YEAR = 365 * 86_400

# They log addresses and headers, which may be secret.
for _library in (httpx2, httpcore2):
    logging.getLogger(_library.__name__).setLevel(logging.WARNING)

Failure = Literal["address", "refused", "certificate", "unreachable", "dropped", "slow", "too_big", "redirects"]


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass(frozen=True)
class Answer:
    status: int
    reason: str
    headers: httpx2.Headers
    body: bytes
    url: str  # after any redirects

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asked for."""
        written = self.headers.get("Retry-After", "").strip()
        try:
            seconds = float(written) if written[:1].isdigit() else _seconds_until(written)
        except (ValueError, OverflowError):
            return None
        return min(max(seconds, 0), _A_YEAR)


class CallFailed(UserError):
    def __init__(self, message: str, code: Failure, *, left: bool = False, status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.left = left  # whether any of the request was sent
        self.status = status  # if the reply began


class _GuardedBackend(httpcore2.AnyIOBackend):
    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        try:
            *others, last = await guard.allowed_addresses(host, port)
        except (OSError, UnicodeError):
            raise httpcore2.ConnectError("the name was not found") from None
        for address in others:
            try:
                return await super().connect_tcp(address, port, timeout, local_address, socket_options)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await super().connect_tcp(last, port, timeout, local_address, socket_options)


@cache
def _trusted_certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def guarded_client(**options: Any) -> httpx2.AsyncClient:
    """Takes AsyncClient's options. Connecting to an address that the guard refuses raises AddressRefused.

    It uses no proxy, which would connect in the guard's place. Leave `follow_redirects` off if a header holds a secret.
    """
    transport = httpx2.AsyncHTTPTransport(verify=_trusted_certificates())
    # httpx2 has no public way to choose the network backend.
    transport._pool = httpcore2.AsyncConnectionPool(
        ssl_context=_trusted_certificates(), max_connections=100, keepalive_expiry=5, network_backend=_GuardedBackend()
    )
    options.setdefault("timeout", httpx2.Timeout(REPLY_SECONDS.value, connect=CONNECT_SECONDS))
    return httpx2.AsyncClient(transport=transport, trust_env=False, **options)


def web_address(text: str) -> httpx2.URL:
    """Raises CallFailed unless it is a whole http or https address."""
    try:
        url = httpx2.URL(text.strip())
        whole = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx2.InvalidURL, UnicodeError):
        whole = False
    if not whole:
        raise CallFailed("That is no web address. Write it whole, like https://example.com/path.", "address")
    if url.userinfo:
        raise CallFailed("An address can’t hold a user name or password. Use a credential.", "address")
    return url


async def fetch(client: httpx2.AsyncClient, call: Call, *, seconds: float | None = None) -> Answer:
    """Only GET and HEAD follow redirects, and the call's headers stay behind when one leads to another origin."""
    seconds = seconds or REPLY_SECONDS.value
    deadline = asyncio.get_running_loop().time() + seconds
    for _ in range(MOST_REDIRECTS + 1):
        answer = await _exchange(client, call, deadline, seconds)
        location = answer.headers.get("Location")
        if call.method not in READING_METHODS or answer.status not in (301, 302, 303, 307, 308) or not location:
            return answer
        here = web_address(call.url)
        try:
            there = web_address(str(here.join(location)))
        except (CallFailed, httpx2.InvalidURL, ValueError):
            raise CallFailed(f"{here.host} redirects to no web address.", "redirects", left=True) from None
        stays = there.host == here.host and there.port == here.port and there.scheme in (here.scheme, "https")
        call = replace(call, url=str(there), headers=call.headers if stays else {})
    raise CallFailed(f"The address redirects more than {MOST_REDIRECTS} times.", "redirects", left=True)


async def _exchange(client: httpx2.AsyncClient, call: Call, deadline: float, seconds: float) -> Answer:
    url, left, status = web_address(call.url), False, None

    async def watch(event: str, info: Any) -> None:
        nonlocal left
        left = left or event.endswith("send_request_headers.started")

    headers = httpx2.Headers({"User-Agent": "Branchline", "Accept": "*/*", "Accept-Encoding": "gzip"}, encoding="utf-8")
    headers.update(httpx2.Headers(call.headers, encoding="utf-8"))
    if call.method not in READING_METHODS:
        # A kept connection may have been closed just now, which would leave open whether the request arrived.
        headers["Connection"] = "close"
    extensions = {"trace": watch, "timeout": {"connect": CONNECT_SECONDS}}
    # Not the client's own request, which would carry one reply's cookies into the next call.
    request = httpx2.Request(call.method, url, headers=headers, content=call.body or None, extensions=extensions)
    try:
        async with asyncio.timeout_at(deadline):
            response = await client.send(request, stream=True)
            status = response.status_code
            try:
                body = await _read(response)
            finally:
                await response.aclose()
    except guard.AddressRefused as refusal:
        raise CallFailed(str(refusal), "refused") from None
    except (TimeoutError, httpx2.HTTPError, httpx2.InvalidURL, ssl.SSLError) as error:
        message, code = _explained(error, url.host, seconds, left)
        raise CallFailed(message, code, left=left, status=status) from None
    return Answer(status, response.reason_phrase, response.headers, body, str(url))


async def _read(response: httpx2.Response) -> bytes:
    most, body = REPLY_BYTES.value, bytearray()
    declared = response.headers.get("Content-Length", "") if response.request.method != "HEAD" else ""
    too_big = declared.isdecimal() and int(declared) > most
    if not too_big:
        async for chunk in response.aiter_bytes():
            body += chunk
            if too_big := len(body) > most:
                break
    if too_big:
        raise CallFailed(str(REPLY_BYTES.exceeded("The reply")), "too_big", left=True, status=response.status_code)
    return bytes(body)


def _explained(error: Exception, host: str, seconds: float, left: bool) -> tuple[str, Failure]:
    if "certificate" in str(error).lower():
        return f"The certificate of {host} is not trusted. For a company’s own, set SSL_CERT_FILE.", "certificate"
    if not left:
        return f"Could not connect to {host}: {str(error) or 'it did not answer'}. Check the address.", "unreachable"
    if isinstance(error, TimeoutError | httpx2.TimeoutException):
        return f"{host} did not finish its reply within {seconds:g} s.", "slow"
    return f"{host} broke off, or its reply was not valid HTTP.", "dropped"


def _seconds_until(date: str) -> float:
    return parsedate_to_datetime(date).timestamp() - time.time()
