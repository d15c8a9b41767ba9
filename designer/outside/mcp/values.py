"""A server, its tools and their replies, without the SDK's types."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from designer.errors import UserError
from designer.wording import listed

Json = dict[str, Any]
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class McpServer:
    """Either a command, or an address."""

    name: str
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    guarded: bool = True  # false for one that the machine's own file lists
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def without_secrets(self, text: str) -> str:
        """Servers echo what they were given, above all in their errors."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[secret]").replace(json.dumps(secret)[1:-1], "[secret]")
        return text


def header_secrets(headers: Mapping[str, str]) -> list[str]:
    """Each value's last word, which leaves out a scheme such as Bearer."""
    return [value.rpartition(" ")[2] for name, value in headers.items() if names_a_secret(name)]


def names_a_secret(name: str) -> bool:
    return bool(re.search(r"key|token|secret|pass|auth|credential|cookie", name, re.IGNORECASE))


@dataclass(frozen=True)
class Parameter:
    name: str
    schema: Json
    required: bool

    @property
    def _options(self) -> list[Json]:
        options = self.schema.get("anyOf") or self.schema.get("oneOf")
        if not isinstance(options, list):
            return [self.schema]
        return [_followed(each, self.schema) for each in options if isinstance(each, dict)]

    @property
    def shape(self) -> Json:
        """Its schema, or for one that is "this or null", the schema of this."""
        options = [each for each in self._options if each.get("type") != "null"]
        return options[0] if len(options) == 1 else self.schema

    @property
    def item(self) -> "Parameter":
        """Of a list."""
        return Parameter("", _followed(self.shape.get("items"), self.schema), False)

    @property
    def types(self) -> set[str]:
        """Without null. Empty if the schema doesn't say."""
        named = (each.get("type") for each in self._options)
        found = {str(name) for each in named for name in (each if isinstance(each, list) else [each])}
        return set() if "None" in found else found - {"null"}

    @property
    def is_json(self) -> bool:
        return bool(self.types) and self.types <= {"array", "object"}

    @property
    def choices(self) -> list[Any]:
        options = [each for each in self._options if each.get("type") != "null"]
        lists = [[each["const"]] if "const" in each else each.get("enum") for each in options]
        return [choice for each in lists for choice in each or ()] if all(isinstance(e, list) for e in lists) else []

    @property
    def description(self) -> str:
        return str(self.schema.get("description") or "")


def parameters_of(schema: Json) -> dict[str, Parameter]:
    properties, required = schema.get("properties"), schema.get("required")
    return {
        name: Parameter(name, _followed(each, schema), isinstance(required, list) and name in required)
        for name, each in (properties.items() if isinstance(properties, dict) else ())
    }


def _followed(part: Any, schema: Json) -> Json:
    """A reference to one of the schema's own definitions, as that definition."""
    if not isinstance(part, dict):
        return {}
    definitions = schema.get("$defs")
    found = isinstance(definitions, dict) and definitions.get(str(part.get("$ref")).removeprefix("#/$defs/"))
    followed = found | part if isinstance(found, dict) else part
    return followed | {"$defs": definitions} if definitions else followed  # for the references further in


@dataclass(frozen=True)
class McpTool:
    name: str
    title: str
    description: str
    input_schema: Json
    output_schema: Json
    read_only: bool

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.input_schema)

    @property
    def values(self) -> dict[str, Parameter]:
        """The structured values that it promises."""
        return parameters_of(self.output_schema)

    def takes(self, name: str) -> bool:
        """A name that isn't listed is most likely an old one, which the server would silently ignore."""
        schema = self.input_schema
        is_open = schema.get("additionalProperties", "properties" not in schema) is not False
        return name in self.parameters or is_open or "patternProperties" in schema


def tool_named(tools: Mapping[str, McpTool], name: str, server: str) -> McpTool:
    if name not in tools:
        has = f"It has {listed(list(tools), 30)}." if tools else "It has none."
        raise UserError(f"The MCP server “{server}” has no tool “{name[:80]}”. Its tools may have changed. {has}")
    return tools[name]


@dataclass(frozen=True)
class Attachment:
    name: str  # may be empty
    mime_type: str
    content: bytes


@dataclass(frozen=True)
class Reply:
    text: str
    is_error: bool = False
    structured: Any = None
    files: list[Attachment] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # the links whose files the server did not give


class McpFailed(UserError):
    """No reply came."""

    def __init__(
        self, message: str, *, left: bool, again: bool = False, busy: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(message)
        self.left = left  # whether the tool may have been run
        self.again = again  # whether another try may work
        self.busy, self.wait = busy, wait  # the server asked for fewer calls, perhaps for so many seconds
