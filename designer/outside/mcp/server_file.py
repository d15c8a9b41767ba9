"""The servers in the file that BRANCHLINE_MCP_SERVERS names. Only this file can name a command."""

import json
import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from designer.errors import UserError
from designer.outside.mcp.values import McpServer, header_secrets, names_a_secret

VARIABLE = "BRANCHLINE_MCP_SERVERS"
_PLACE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = "."
    url: str = ""
    headers: dict[str, str] = {}


def _path() -> Path | None:
    written = os.environ.get(VARIABLE, "").strip()
    return Path(written).expanduser().absolute() if written else None


def entries() -> dict[str, Any]:
    """Read on each use, so that a change needs no restart. One bad entry leaves the others usable."""
    if not (path := _path()):
        return {}
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"The file that {VARIABLE} names can’t be read: {error.strerror}.") from None
    except ValueError as error:
        raise UserError(f"The file that {VARIABLE} names is not valid JSON: {error}.") from None
    servers = document.get("mcpServers") if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise UserError(f'The file that {VARIABLE} names must have the form {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return {name: entry for name, entry in servers.items() if not (isinstance(entry, dict) and entry.get("disabled"))}


def server_from(name: str, written: Any) -> McpServer:
    where, secrets = f"The MCP server “{name}” in {VARIABLE}", []
    try:
        entry = _Entry.model_validate(written)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(
            f"{where} has a wrong {'.'.join(map(str, problem['loc'])) or 'form'}: {problem['msg']}."
        ) from None
    if bool(entry.command) == bool(entry.url):
        raise UserError(f"{where} needs either a command or a url.")
    if entry.type == "sse":
        raise UserError(f"{where} uses the old SSE transport. Give its Streamable HTTP address, often ending in /mcp.")

    def variable(place: re.Match[str]) -> str:
        if (value := os.environ.get(place[1], place[2])) is None:
            raise UserError(f"{where} needs the variable {place[1]}, which is not set.")
        secrets.extend([value] if names_a_secret(place[1]) else [])
        return value

    def filled(text: str) -> str:
        return _PLACE.sub(variable, text)

    env, headers = ({key: filled(value) for key, value in each.items()} for each in (entry.env, entry.headers))
    command, args, url = filled(entry.command), tuple(map(filled, entry.args)), filled(entry.url)
    secrets += [*header_secrets(headers), *(value for key, value in env.items() if names_a_secret(key)), url]
    folder = str((_path() or Path()).parent / filled(entry.cwd))
    return McpServer(name, command, args, env, folder, url, headers, guarded=False, secrets=tuple(secrets))
