"""The controls of an MCP step, made from what its server says of its tools."""

import json
from dataclasses import replace
from functools import cached_property

from designer.connections.mcp_servers import server_names, tools_of
from designer.editor.drafts import strings, text
from designer.editor.panel.controls import Control, Option, choosing
from designer.errors import UserError
from designer.models.agents import AgentJson
from designer.outside.mcp.values import McpTool, Parameter, tool_named
from designer.wording import clipped

_WORDS = {"number": "A number.", "integer": "A whole number."}


class McpControls:
    def __init__(self, step: AgentJson) -> None:
        self._step, self._is_node = step, bool(step.get("tool_of"))
        self._server, self._problem = text(step.get("server")), ""

    @cached_property
    def _tools(self) -> dict[str, McpTool] | None:
        """None while they are not known."""
        try:
            return tools_of(self._server) if self._server else None
        except UserError as error:
            self._problem = str(error)
            return None

    @property
    def _tool(self) -> McpTool | None:
        return (self._tools or {}).get(text(self._step.get("tool")))

    def control(self, control: Control) -> Control:
        made = {
            "server": self._server_choice,
            "tool": self._tool_choice,
            "arguments": self._arguments,
            "tools": self._tools_to_offer,
            "values": self._values,
        }
        return made[control.setting](control)

    def _server_choice(self, control: Control) -> Control:
        names = server_names()
        about = "" if names else "None is set up yet. An admin adds one on the Settings page."
        extra = {"problem": self._tools is None and self._problem}
        return choosing(replace(control, help=about, extra=extra), map(Option, names, names), "mcp_choice")

    def _tool_choice(self, control: Control) -> Control:
        if self._tools is None:
            return control if self._server or control.value else _hidden(control)
        ordered = sorted(self._tools.values(), key=lambda tool: not tool.read_only)
        options = [Option(tool.name, tool.title, _kind(tool)) for tool in ordered]
        extra = {"tool": self._tool, "problem": ""}
        try:
            if control.value:
                tool_named(self._tools, text(control.value), self._server)
        except UserError as error:
            extra["problem"] = str(error)
        leading = [Option("", "The agent chooses")] if self._is_node else []
        return choosing(replace(control, extra=extra), [*leading, *options], "mcp_choice")

    def _arguments(self, control: Control) -> Control:
        given, tool = control.value if isinstance(control.value, dict) else {}, self._tool
        parameters = tool.parameters if tool else {}
        ordered = sorted(parameters.values(), key=lambda each: not each.required)
        children = [self._argument(control, each, given.get(each.name)) for each in ordered]
        for name in (name for name in given if name not in parameters):
            # While the server is away, what was typed stays editable.
            if self._tools is None or (tool and tool.takes(name)):
                children.append(self._argument(control, Parameter(name, {}, False), given[name]))
            else:
                children.append(Control("unknown", (*control.place, name), name))
        return replace(control, widget="mcp_arguments", children=children) if children else _hidden(control)

    def _argument(self, whole: Control, parameter: Parameter, value: object) -> Control:
        title, types = str(parameter.schema.get("title") or parameter.name), parameter.types
        default = parameter.schema.get("default")
        empty = "Optional" if default is None else f"Default: {clipped(_shown(default), 60)}"
        empty = "The agent decides" if self._is_node else "" if parameter.required else empty
        about = clipped(parameter.description, 400)
        control = Control(
            "text", (*whole.place, parameter.name), title, value, about, references=True, placeholder=empty
        )
        if choices := parameter.choices or ([True, False] if types == {"boolean"} else []):
            # Typed, not picked from a closed list, since a reference may stand in their place.
            shown = [_shown(choice) for choice in choices]
            return replace(control, suggestions=shown, placeholder=empty or clipped(", ".join(shown), 60))
        if parameter.is_json:
            form = 'A JSON list, as in ["a", "b"].' if "array" in types else "A JSON object."
            return replace(control, widget="textarea", value=value and _shown(value), help=f"{about} {form}".strip())
        if isinstance(value, list | dict) or "\n" in text(value):
            return replace(control, widget="textarea", value=_shown(value))
        return replace(control, reads="text" if types else "scalar", help=about or _WORDS.get(" ".join(types), ""))

    def _tools_to_offer(self, control: Control) -> Control:
        if not control.value and (not self._is_node or self._step.get("tool")):
            return _hidden(control)
        options = [Option(tool.name, tool.title, _kind(tool)) for tool in (self._tools or {}).values()]
        return _ticks(replace(control, help="With none ticked, it offers them all."), options)

    def _values(self, control: Control) -> Control:
        names = list(self._tool.values) if self._tool and not self._is_node else []
        about = "Tick those that later steps should offer in their lists. With none ticked, all are kept."
        return _ticks(replace(control, help=about), list(map(Option, names, names)))


def _kind(tool: McpTool) -> str:
    return "Only reads" if tool.read_only else "May change things"


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _hidden(control: Control) -> Control:
    return replace(control, widget="")


def _ticks(control: Control, options: list[Option]) -> Control:
    """One that is ticked and gone stays listed, so that it can be cleared."""
    ticked, known = strings(control.value), [option.value for option in options]
    options += [Option(name, name, "Not offered now") for name in ticked if name not in known]
    listed = [replace(option, selected=option.value in ticked) for option in options]
    return replace(control, widget="ticks", reads="checked", options=listed) if listed else _hidden(control)
