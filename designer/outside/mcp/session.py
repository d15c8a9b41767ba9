"""A connection to one server, which is made when it is first needed, and again after it breaks."""

import asyncio
import base64
import json
import os
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import PurePosixPath
from typing import Any, TypeVar
from urllib.parse import unquote

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError
from pydantic import ValidationError

from designer.limits import REPLY_BYTES, REPLY_SECONDS
from designer.outside.guard import AddressRefused
from designer.outside.mcp.transports import SEEN, Seen, transport_to
from designer.outside.mcp.values import Attachment, Json, McpFailed, McpServer, McpTool, Reply
from designer.wording import clipped

T = TypeVar("T")

_MOST_PAGES = 100
_MOST_LINKS = 100
_CLOSING_SECONDS = 8
_REFUSALS = (400, 401, 403, 404, 405, 407, 413, 429)  # the request was turned away, so no tool ran


class _Link:
    """The SDK's client has to be entered and left by one task, so it gets a task of its own."""

    def __init__(self, server: McpServer) -> None:
        self.server, self.seen = server, Seen()
        self.client: Client | None = None
        self.error: BaseException | None = None
        self.settled, self.unwanted = asyncio.Event(), asyncio.Event()
        self.errors = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self.task = asyncio.create_task(self._hold())

    @property
    def is_usable(self) -> bool:
        return not (self.task.done() or self.unwanted.is_set())

    async def _hold(self) -> None:
        SEEN.set(self.seen)
        us = types.Implementation(name="branchline", version=version("branchline"))
        transport = transport_to(self.server, self.errors)
        try:
            async with Client(transport, client_info=us, cache=None, validate_tool_results=False) as self.client:
                self.settled.set()
                await self.unwanted.wait()
        except Exception as error:
            self.error = error
        finally:
            self.settled.set()

    def last_words(self) -> str:
        """The end of a command's standard error."""
        self.errors.seek(max(os.fstat(self.errors.fileno()).st_size - 2_000, 0))
        said = self.server.without_secrets(self.errors.read())
        return " ".join(said.split())[-400:]

    def drop(self) -> None:
        if not (self.settled.is_set() or self.unwanted.is_set()):
            self.task.cancel()
        self.unwanted.set()

    async def close(self) -> None:
        self.drop()
        await asyncio.wait([self.task], timeout=_CLOSING_SECONDS)
        self.task.cancel()
        self.errors.close()


class Session:
    """Its methods raise McpFailed."""

    def __init__(self, server: McpServer) -> None:
        self.server = server
        self._links: list[_Link] = []
        self._tools: dict[str, McpTool] | None = None

    async def aclose(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links))

    async def tools(self, seconds: float | None = None) -> dict[str, McpTool]:
        """As they were when first asked for."""
        if self._tools is None:
            self._tools = await self._ask(_list_tools, seconds)
        return self._tools

    async def call(self, tool: str, arguments: Json, key: str = "", seconds: float | None = None) -> Reply:
        async def send(client: Client) -> types.CallToolResult:
            meta: Any = {"branchline/idempotency-key": key} if key else None
            try:
                return await client.call_tool(tool, arguments, meta=meta)
            except MCPError as error:
                if error.code != types.INVALID_PARAMS:
                    raise
                return types.CallToolResult(content=[types.TextContent(text=error.message)], is_error=True)

        return await self._reply(await self._ask(send, seconds), seconds)

    async def _ask(self, ask: Callable[[Client], Awaitable[T]], seconds: float | None) -> T:
        seconds = seconds or REPLY_SECONDS.value
        if not (self._links and self._links[-1].is_usable):
            self._links.append(_Link(self.server))
        link = self._links[-1]
        try:
            await asyncio.wait_for(link.settled.wait(), seconds)
        except TimeoutError as error:
            link.drop()
            raise _failure(link, link.seen, error, seconds, asked=False) from None
        if not (link.client and link.is_usable):
            raise _failure(link, link.seen, link.error or ConnectionError(), seconds, asked=False)
        SEEN.set(seen := Seen())
        try:
            async with asyncio.timeout(seconds):
                return await ask(link.client)
        except Exception as error:
            failure = _failure(link, seen, link.error or error, seconds, asked=True)
            # Over HTTP each call has its own connection, and the others may be fine.
            has_ended = self.server.command and isinstance(error, ConnectionClosedError)
            if has_ended or (seen.answer and seen.answer.status in (400, 404)):  # it no longer knows the session
                link.drop()
            raise failure from None

    async def _reply(self, result: types.CallToolResult, seconds: float | None) -> Reply:
        files: list[Attachment] = []
        texts, unread, links = [], [], 0
        for block in result.content:
            match block:
                case types.TextContent():
                    texts.append(block.text)
                case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                    texts.append(text)
                case types.ResourceLink():
                    links += 1
                    room = links <= _MOST_LINKS and sum(len(file.content) for file in files) < REPLY_BYTES.value
                    read = await self._linked(block, seconds) if room and not result.is_error else []
                    files += read
                    unread += [] if read else [self.server.without_secrets(f"{block.name} ({block.uri})")]
                case _:
                    try:
                        files.append(self._attachment(getattr(block, "resource", block)))
                    except ValueError:
                        unread.append("a file that is not valid base64")
        structured = json.loads(self.server.without_secrets(json.dumps(result.structured_content, ensure_ascii=False)))
        text = self.server.without_secrets("\n\n".join(texts))
        return Reply(text, bool(result.is_error), structured, files, unread)

    async def _linked(self, link: types.ResourceLink, seconds: float | None) -> list[Attachment]:
        """The server itself is asked. No address that it names is ever fetched."""
        with suppress(McpFailed, ValueError):
            read = await self._ask(lambda client: client.read_resource(link.uri), seconds)
            return [self._attachment(each, link.name) for each in read.contents]
        return []

    def _attachment(self, part: Any, name: str = "") -> Attachment:
        name = name or unquote(PurePosixPath(getattr(part, "uri", "")).name)
        if isinstance(part, types.TextResourceContents):
            content = self.server.without_secrets(part.text).encode(errors="replace")
            return Attachment(name, part.mime_type or "text/plain", content)
        encoded = part.blob if isinstance(part, types.BlobResourceContents) else part.data
        return Attachment(name, part.mime_type or "", base64.b64decode("".join(encoded.split()), validate=True))


async def _list_tools(client: Client) -> dict[str, McpTool]:
    tools, cursor = {}, None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            hints = tool.annotations or types.ToolAnnotations()
            title, about = tool.title or hints.title or tool.name, tool.description or ""
            schemas = tool.input_schema, tool.output_schema or {}
            tools[tool.name] = McpTool(tool.name, title, about, *schemas, read_only=hints.read_only_hint is True)
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError("its list of tools has no end")


def _failure(link: _Link, seen: Seen, error: BaseException, seconds: float, *, asked: bool) -> McpFailed:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    server, answer = link.server, seen.answer
    who = f"The MCP server “{server.name}”"
    left = asked and not (seen.posted and not seen.left)
    said = clipped(" ".join(server.without_secrets(str(error.__cause__ or error)).split()), 300)
    if isinstance(error, AddressRefused):
        return McpFailed(f"{who}: {error}", left=left)
    if seen.too_big or (server.command and link.seen.too_big):
        return McpFailed(str(REPLY_BYTES.exceeded(f"A reply of the MCP server “{server.name}”")), left=left)
    if isinstance(error, TimeoutError):
        return McpFailed(f"{who} did not answer within {seconds:g} s.", left=left)
    if answer and answer.status >= 300:
        status, busy = answer.status, answer.status == 429
        advice = (
            " Check its key." if status in (401, 403) else " Check its address." if status < 500 and not busy else ""
        )
        again = busy or status >= 500 or (asked and status in (400, 404))
        message = f"{who} answered HTTP {status}.{advice}"
        return McpFailed(
            message, left=left and status not in _REFUSALS, again=again, busy=busy, wait=answer.retry_after
        )
    if server.command and isinstance(error, OSError) and error.strerror:
        return McpFailed(f"{who} can’t be started: {error.strerror}. Check its command.", left=left)
    if seen.posted and not seen.left:
        return McpFailed(f"{who} can’t be reached: {said}. Check that it is running.", left=False, again=True)
    if isinstance(error, ConnectionClosedError | ConnectionError):
        words = f" Its last words were: {last}" if (last := link.last_words()) else ""
        how = "ended" if server.command else "broke off"
        return McpFailed(f"{who} {how} without answering.{words}", left=left, again=asked)
    if isinstance(error, ValidationError) or (isinstance(error, MCPError) and error.code == types.PARSE_ERROR):
        return McpFailed(f"{who} sent a reply that is not valid MCP.", left=left)
    return McpFailed(f"{who} could not be used: {said}", left=left)
