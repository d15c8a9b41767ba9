"""The protocol's handlers. The SDK checks neither a tool's name nor its arguments, so each call does."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from channels.db import database_sync_to_async
from django.core.exceptions import PermissionDenied
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from pydantic import ValidationError

from designer.definition.parsing import Invalid, shape_problems
from designer.errors import UserError
from designer.files.store import local_path
from designer.limits import Limit
from runs.journal.events import Progress
from runs.journal.trace import read_last
from runs.mcp.agents import agent_tools, start_agent
from runs.mcp.caller import Caller
from runs.mcp.files import visible_file
from runs.mcp.reports import run_result
from runs.mcp.run_tools import CALLS, plain_text, visible_run
from runs.models import Run

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]

WAIT = Limit("BRANCHLINE_MCP_WAIT_SECONDS", 45, "seconds")  # many clients give up after 60
_RESOURCE_BYTES = 500_000  # within a client's 1 MiB, after encoding
_INSTRUCTIONS = (
    "Each agent is a tool, and each call starts a run that may cost money. A run that is long, or asks a question, "
    "returns its id: follow it with get_run and answer_question. Always pass on a run's warnings."
)


def in_thread(function: Callable[..., T], *arguments: Any) -> Awaitable[T]:
    called: Awaitable[T] = database_sync_to_async(function, thread_sensitive=False)(*arguments)
    return called


def server_for(caller: Caller) -> Server[Any]:
    async def list_tools(ctx: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        agents = await in_thread(agent_tools, caller)
        return types.ListToolsResult(tools=[*agents, *(call.tool(name) for name, call in CALLS.items())])

    async def call_tool(ctx: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            outcome = await in_thread(_perform, caller, params.name, params.arguments or {})
            if not isinstance(outcome, Run):
                return outcome
            await _wait(ctx, outcome.pk)
            result = await in_thread(lambda: run_result(caller, visible_run(caller, outcome.pk)))
            return result.model_copy(update={"is_error": False}) if params.name == "stop_run" else result
        except Invalid as invalid:
            refusal = "\n".join(f"{problem.where}: {problem.message}" for problem in invalid.problems)
        except (UserError, PermissionDenied) as error:
            refusal = str(error)
        return types.CallToolResult(content=[types.TextContent(text=refusal)], is_error=True)

    async def list_resources(ctx: Context, params: types.PaginatedRequestParams | None) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])  # files are reached through the links in results

    async def read_resource(ctx: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        try:
            return await in_thread(_resource, caller, params.uri)
        except UserError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None

    return Server(
        "branchline",
        title="Branchline",
        version=version("branchline"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_read_resource=read_resource,
    )


def _perform(caller: Caller, name: str, arguments: dict[str, Any]) -> Run | types.CallToolResult:
    if name not in CALLS:
        return start_agent(caller, name, arguments)
    try:
        call = CALLS[name].model_validate(arguments)
    except ValidationError as error:
        raise Invalid(*shape_problems(error, arguments)) from None
    return call.perform(caller)


class _Standing(NamedTuple):
    done: float  # steps, and the part of those under way
    total: int
    message: str


def _standing(run_id: UUID) -> _Standing | None:
    """None once there is nothing to wait for."""
    run = Run.objects.filter(pk=run_id, status__in=Run.ACTIVE).only("steps").first()
    if run is None:
        return None
    done, under_way = float(sum(status in ("completed", "skipped") for status in run.steps.values())), []
    for step in (step for step, status in run.steps.items() if status == "running"):
        progress = read_last(run.events.filter(step=step), Progress)
        done += progress.done / progress.total if progress and progress.total else 0
        under_way.append(f"{step}, {progress.done:,} of {progress.total:,}" if progress else step)
    return _Standing(done, len(run.steps), f"Run {run_id}: {'; '.join(under_way) or 'starting'}")


async def _wait(ctx: Context, run_id: UUID) -> None:
    """A client that leaves or cancels ends only the waiting."""
    began, told = time.monotonic(), -1.0
    while standing := await in_thread(_standing, run_id):
        if standing.done > told:  # the protocol wants progress to rise
            await ctx.session.report_progress(told := standing.done, standing.total, standing.message)
        if (waited := time.monotonic() - began) >= WAIT.value:
            return
        await asyncio.sleep(0.05 if waited < 2 else 0.25)


def _resource(caller: Caller, uri: str) -> types.ReadResourceResult:
    file = visible_file(caller, uri)
    if file.size > _RESOURCE_BYTES:
        raise UserError(f"{file.name} is too big for one message. Use read_file, or download it from its `url`.")
    if (text := plain_text(file)) is not None:
        as_text = types.TextResourceContents(uri=uri, mime_type=file.mime_type, text=text)
        return types.ReadResourceResult(contents=[as_text])
    blob = base64.b64encode(local_path(file.sha256).read_bytes()).decode()
    return types.ReadResourceResult(contents=[types.BlobResourceContents(uri=uri, mime_type=file.mime_type, blob=blob)])
