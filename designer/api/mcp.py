"""How an MCP client knows an agent, and the lines that connect one to Branchline."""

import json
import shlex
import sys

from django.conf import settings
from django.utils.text import slugify

from designer.models import Agent

PATH = "/mcp"


def tool_suffix(agent: Agent) -> str:
    """The part of the tool's name that outlasts a rename."""
    return f"_{agent.pk.hex[:8]}"


def tool_name(agent: Agent) -> str:
    return (slugify(agent.name).replace("-", "_")[:32].strip("_") or "agent") + tool_suffix(agent)


def remote_entry(url: str) -> str:
    return _entry({"type": "http", "url": url, "headers": {"Authorization": "Bearer YOUR_TOKEN"}})


def remote_command(url: str) -> str:
    header = '--header "Authorization: Bearer $BRANCHLINE_TOKEN"'
    return f"claude mcp add --transport http branchline {shlex.quote(url)} \\\n  {header}"


def local_entry() -> str:
    """With whole paths, since a desktop program has its own PATH and environment."""
    arguments = ["-P", "-m", "designer", "mcp"]
    return _entry({"command": sys.executable, "args": arguments, "env": {"BRANCHLINE_HOME": str(settings.HOME)}})


def _entry(server: dict[str, object]) -> str:
    lines = ",\n".join(f'    "{name}": {json.dumps(value)}' for name, value in server.items())
    return f'{{"mcpServers": {{\n  "branchline": {{\n{lines}\n  }}\n}}}}'
