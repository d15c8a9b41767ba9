"""The SDK's transports, with a cap on each reply, and a record of what the SDK's own errors leave out."""

import codecs
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from encodings import utf_8
from typing import Any, TextIO

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from designer.limits import REPLY_BYTES
from designer.outside.http import CONNECT_SECONDS, Answer, guarded_client
from designer.outside.mcp.values import McpServer

_CAPPED_LINES = "branchline_capped_lines"


@dataclass
class Seen:
    """Of one call, or of the connection as a whole. The SDK sends each request in its caller's context."""

    posted: bool = False
    left: bool = False
    answer: Answer | None = None  # without its body
    too_big: bool = False


SEEN: ContextVar[Seen] = ContextVar("seen")


@asynccontextmanager
async def transport_to(server: McpServer, errors: TextIO) -> AsyncIterator[Any]:
    if server.command:
        # The SDK passes on only PATH, HOME and the like, so a command sees none of Branchline's keys.
        command = StdioServerParameters(
            command=server.command, args=[*server.args], env={**server.env}, cwd=server.cwd, encoding=_CAPPED_LINES
        )
        async with stdio_client(command, errors) as streams:
            yield streams
        return
    options: dict[str, Any] = {
        "headers": {"User-Agent": "Branchline", "Accept-Encoding": "identity", **server.headers},
        "timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS),
        "event_hooks": {"request": [_watch_request], "response": [_watch_response]},
    }
    client = guarded_client(**options) if server.guarded else httpx2.AsyncClient(trust_env=False, **options)
    async with (
        client,
        streamable_http_client(
            server.url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


async def _watch_request(request: httpx2.Request) -> None:
    seen = SEEN.get(Seen())

    async def trace(event: str, info: Any) -> None:
        seen.left = seen.left or event.endswith("send_request_headers.started")

    if request.method == "POST":
        seen.posted, request.extensions["trace"] = True, trace


async def _watch_response(response: httpx2.Response) -> None:
    seen = SEEN.get(Seen())
    if response.request.method == "POST":
        seen.answer = Answer(response.status_code, response.reason_phrase, response.headers, b"", "")
    response.stream = _Capped(response.stream, seen)
    if response.headers.get("Content-Encoding", "identity") != "identity":  # it could unpack past the cap
        raise httpx2.DecodingError("The reply is compressed, though that was declined.")


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, inner: Any, seen: Seen) -> None:
        self._inner, self._seen = inner, seen

    async def __aiter__(self) -> AsyncIterator[bytes]:
        room = REPLY_BYTES.value
        async for chunk in self._inner:
            if (room := room - len(chunk)) < 0:
                self._seen.too_big = True
                raise httpx2.ReadError("The reply is too big.")
            yield chunk

    async def aclose(self) -> None:
        await self._inner.aclose()


class _CappedLines(utf_8.IncrementalDecoder):
    """The SDK gathers a line without limit, and the encoding is its only hook on the way."""

    _length = 0

    def decode(self, input: Any, final: bool = False) -> str:
        head, newline, _ = input.partition(b"\n")
        if self._length + len(head) > REPLY_BYTES.value:
            SEEN.get(Seen()).too_big = True
            raise ConnectionError("The reply is too big.")
        self._length = len(input.rpartition(b"\n")[2]) if newline else self._length + len(input)
        return super().decode(input, final)


_CODEC = codecs.CodecInfo(codecs.utf_8_encode, utf_8.decode, incrementaldecoder=_CappedLines, name=_CAPPED_LINES)
codecs.register({_CAPPED_LINES: _CODEC}.get)
