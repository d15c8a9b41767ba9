"""Agents as tools."""

from typing import Any

from mcp.types import Tool, ToolAnnotations

from designer.api.mcp import tool_name, tool_suffix
from designer.definition.document import AgentDefinition, Input
from designer.definition.parsing import Invalid, parse
from designer.errors import UserError
from designer.models import Agent
from designer.wording import clipped
from runs.engine.start import start_run
from runs.engine.uploads import keeping_uploads
from runs.mcp.caller import Caller
from runs.mcp.files import file_schema, take_files
from runs.mcp.reports import RunResult
from runs.models import Run

_TYPES = {"text": "string", "number": "number", "boolean": "boolean"}


def _runnable(caller: Caller) -> list[tuple[Agent, AgentDefinition]]:
    agents = Agent.objects.visible_to(caller.user).listed().filter(archived_at=None).select_related("revision")
    found = []
    for agent in agents.defer("draft").order_by("name", "pk"):
        try:
            if agent.revision and not agent.is_only_a_draft:
                found.append((agent, parse(agent.revision.definition)))
        except Invalid:
            continue
    return found


def agent_tools(caller: Caller) -> list[Tool]:
    result = RunResult.model_json_schema()
    return [
        Tool(
            name=tool_name(agent),
            title=agent.name,
            description=_description(definition),
            input_schema={
                "type": "object",
                "properties": {item.name: _schema(item, caller) for item in definition.inputs},
                "required": [item.name for item in definition.inputs if item.must_be_given],
            },
            output_schema=result,
            annotations=ToolAnnotations(
                read_only_hint=False, destructive_hint=any(step.has_effects or step.callee for step in definition.steps)
            ),
        )
        for agent, definition in _runnable(caller)
    ]


def _description(agent: AgentDefinition) -> str:
    outputs = ", ".join(f"{output.name} ({output.format})" for output in agent.outputs)
    parts = [f"Runs the agent “{agent.name}”.", agent.description.strip(), outputs and f"It delivers: {outputs}."]
    return clipped(" ".join(filter(None, parts)), 1_000)


def _schema(item: Input, caller: Caller) -> dict[str, Any]:
    about = {"description": item.description} if item.description else {}
    if item.type == "files":
        return {"type": "array", "items": file_schema(caller)} | about
    return (file_schema(caller) if item.type == "file" else {"type": _TYPES[item.type]}) | about


def start_agent(caller: Caller, tool: str, arguments: dict[str, Any]) -> Run:
    named = [(agent, definition) for agent, definition in _runnable(caller) if tool.endswith(tool_suffix(agent))]
    if len(named) != 1:
        raise UserError(f"There is no tool “{tool[:80]}”. Its agent may be archived, or not shared with you.")
    agent, definition = named[0]
    assert agent.revision
    files = {item.name for item in definition.inputs if item.holds_files}
    origin = Run.Origin.API if caller.on_worker else Run.Origin.COMMAND
    with keeping_uploads(caller.user) as keep:
        inputs = {
            name: take_files(value, caller, keep) if name in files else value for name, value in arguments.items()
        }
        run = start_run(agent.revision, caller.user, inputs, origin=origin, on_worker=caller.on_worker)
    caller.set_going(run)
    return run
