"""Finding the MCP server that a step names, and its tools."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import asdict
from urllib.parse import urlsplit

from django.core.cache import cache

from designer.definition.values import fingerprint
from designer.errors import UserError
from designer.models import RemoteMcpServer
from designer.outside.mcp import server_file
from designer.outside.mcp.values import McpFailed, McpServer, McpTool
from designer.wording import listed

_LISTING_SECONDS = 30
_KEEP_TOOLS, _KEEP_FAILURE = 300, 15  # seconds


def server_names() -> list[str]:
    names = list(RemoteMcpServer.objects.values_list("name", flat=True))
    with suppress(UserError):  # the Settings page says what is wrong with the file
        names += server_file.entries()
    return sorted(set(names))


def find_server(name: str) -> McpServer:
    """The file's entry comes before a saved server of the same name."""
    if name in (entries := server_file.entries()):
        return server_file.server_from(name, entries[name])
    if not (saved := RemoteMcpServer.objects.filter(name=name.replace("\0", "")).first()):
        has = f"There are {listed(names)}." if (names := server_names()) else "None is set up yet."
        raise UserError(f"There is no MCP server “{name[:80]}”. {has} An admin adds one on the Settings page.")
    if not (secrets := saved.read_secrets()):
        raise UserError(f"The address of the MCP server “{name}” can no longer be read. An admin must enter it again.")
    url, key = secrets
    headers = {saved.header: key} if saved.header else {"Authorization": f"Bearer {key}"}
    return McpServer(name, url=url, headers=headers if key else {}, secrets=(key, url, urlsplit(url).query))


def tools_of(name: str, *, fresh: bool = False) -> dict[str, McpTool]:
    """Kept for a while, since a panel is drawn often and a command takes seconds to start."""
    server = find_server(name)
    key = f"mcp-tools:{fingerprint(asdict(server))}"
    found: dict[str, McpTool] | McpFailed | None = None if fresh else cache.get(key)
    if found is None:
        try:
            cache.set(key, found := _list(server), _KEEP_TOOLS)
        except McpFailed as failure:
            cache.set(key, found := failure, _KEEP_FAILURE)
    if isinstance(found, McpFailed):
        raise found
    return found


def _list(server: McpServer) -> dict[str, McpTool]:
    from designer.outside.mcp.session import Session

    async def ask() -> dict[str, McpTool]:
        async with aclosing(Session(server)) as session:
            return await session.tools(_LISTING_SECONDS)

    return asyncio.run(ask())
