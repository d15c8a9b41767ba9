from collections.abc import Iterator
from typing import Any, Literal

from pydantic.json_schema import SkipJsonSchema

from designer.definition.account import Survey
from designer.definition.base import Format, Problem, setting
from designer.definition.for_each import ROW_PARTS, SendingStep
from designer.definition.shapes import Gives
from designer.definition.traits import Reuse


class Mcp(SendingStep):
    """Only its server knows whether a tool changes anything, so until the runner has asked, it counts as doing so."""

    title = "MCP tool"
    purpose = "Call a tool of another system, through its MCP server."
    advice = (
        "Use only a server, tool and argument names that the user gave: you can't list them, but the step's panel "
        "does. {{step.NAME}} is one of the tool's structured values. With `for_each` it calls once a row, "
        "{{row.COLUMN}} is a cell, and its table gains `response` and a column for each structured value. As a tool "
        "node, leave `tool` out to offer the server's tools, or those in `tools`."
    )
    icon = "plug"
    formats = frozenset({"text", "file", "table"})

    type: Literal["mcp"]
    server: str = setting("", "Server", "The name of an MCP server on the Settings page.", needed=True, editor="mcp")
    tool: str = setting("", "Tool", needed=True, editor="mcp")
    arguments: dict[str, Any] = setting({}, "Arguments", "By the tool's own names.", references=True, editor="mcp")
    tools: list[str] = setting([], "Tools to offer", "In a tool node with no tool. Empty offers all.", editor="mcp")
    values: list[str] = setting(
        [], "Values for later steps", "The structured ones to keep. Empty is all.", editor="mcp"
    )
    requests_per_minute: int | None = setting(None, "Calls a minute", "At most.", advanced=True, ge=1)
    timeout: int | None = setting(None, "Seconds to wait", "For each call. Empty is 60.", advanced=True, ge=1, le=3_600)
    chosen: SkipJsonSchema[dict[str, Any]] = {}  # an agent step's own arguments, in which nothing is a reference

    @property
    def has_effects(self) -> bool:
        return True

    @property
    def reuse(self) -> Reuse:
        return Reuse.NEVER

    @property
    def assignment(self) -> str:
        return f"{self.server} {self.tool}".strip()

    @property
    def gives_more(self) -> bool:
        return not (self.values or self.goes_through)

    def optional_arguments(self) -> list[str]:
        return ["chosen"]

    def possible_formats(self) -> frozenset[Format]:
        return frozenset({"file", "table"}) if self.goes_through else self.formats

    def gives(self) -> list[str]:
        return [*ROW_PARTS, "parts"] if self.goes_through else ["text", "file", "parts", "table", *self.values]

    def survey(self, survey: Survey) -> Gives:
        if not self.goes_through:
            return Gives()
        made = [survey.at("values", at).makes(name, "") for at, name in enumerate(self.values)]
        gives = self.survey_rows(survey, [survey.at("tool").makes("response", "text"), *made])
        return Gives(gives.table and gives.table.plus((), complete=bool(self.values)), values=gives.values)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.tool_of and not self.server.strip():
            yield Problem(("server",), "“Server” is missing. Choose one.")
        if self.tool_of and not self.tool and self.arguments:
            yield Problem(("arguments",), "Arguments belong to one tool. Choose the tool, or remove them.")
        if self.tools and not self.tool_of:
            yield Problem(("tools",), "Only a tool node offers tools. Clear this, or attach the step to an agent step.")
        if self.tools and self.tool and self.tool not in self.tools:
            yield Problem(("tools",), f"This node calls only “{self.tool}”. Clear its list of tools to offer.")
        if "response" in self.values and self.goes_through:
            yield Problem(("values",), "The column “response” holds the tool’s text. Leave that value out.")


class ReadingMcp(Mcp):
    """The step, once its server has said that the tool only reads."""

    @property
    def has_effects(self) -> bool:
        return False
