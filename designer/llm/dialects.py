"""A dialect is the request format that one endpoint accepts. If it rejects a request, another dialect is tried."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from designer.json_text import compact_json
from designer.llm import responses, schema_tools, thinking
from designer.llm.known_models import Thinks
from designer.llm.types import Json, Model, Request, Thinking

_ABOUT_FORMAT = re.compile(
    r"response.?(format|schema|mime)|json.?(schema|object|mode)|schema|structured|grammar|invalid argument", re.I
)
_ABOUT_THIS_SCHEMA = re.compile(
    r"invalid schema|too many|too (large|complex)|exceed|nesting|enum|keyword|invalid argument", re.I
)
_ABOUT_TOOLS = re.compile(r"\btool|function.?call|\bfunctions\b", re.I)
_ABOUT_THINKING = re.compile(r"reasoning|think|effort|budget_tokens|output_config|chat_template_kwargs", re.I)
_NO_SUCH_PARAMETER = re.compile(r"(unsupported|unknown|unrecognized) (request )?(parameter|argument|field)", re.I)


@dataclass(frozen=True)
class Dialect:
    format: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    show_schema: bool = False  # for an endpoint that accepts `json_schema` and ignores it
    refused_schemas: frozenset[str] = frozenset()
    tools: Literal["native", "without_schema", "through_schema"] = "native"
    forces_tools: bool = True
    cap: Literal["max_tokens", "max_completion_tokens", ""] = "max_tokens"
    renamed_cap: bool = False
    thinks: Thinks = "no"
    steering: thinking.Steering = "effort"
    refused_thinking: frozenset[str] = frozenset()
    # The API to use for a request that has both tools and thinking.
    thinking_tools: Literal["chat", "responses", "nowhere"] = "chat"
    temperature: bool = True
    system_role: bool = True
    stream: bool = True
    stream_usage: bool = True

    def emulates_tools(self, request: Request) -> bool:
        if not request.tools:
            return False
        if self.thinking_tools == "nowhere" and not self._turns_off(request):
            return True
        return self.tools == "through_schema" or (self.tools == "without_schema" and request.schema is not None)

    def uses_responses(self, request: Request) -> bool:
        needed = self.thinking_tools == "responses" and not self._turns_off(request)
        return needed and bool(request.tools) and not self.emulates_tools(request)

    def thinking_fields(self, request: Request) -> Json:
        level = self._level(request)
        if level is None or (level == "off" and self.thinks == "no"):
            return {}
        ways = thinking.WAYS[self.steering][level]
        return next((way for way in ways if compact_json(way) not in self.refused_thinking), {})

    def thinking_room(self, request: Request) -> int:
        """The tokens to add to the cap."""
        level, fields = self._level(request), self.thinking_fields(request)
        if level == "off" and fields:
            return 0 if self._turns_off(request) and self.thinks != "always" else thinking.ROOM["low"]
        if fields:
            return thinking.ROOM[level]
        return thinking.ROOM[None] if self.thinks in ("by_default", "always") else 0

    def _level(self, request: Request) -> Thinking | None:
        # Prefer native tool calls to thinking that the step didn't ask for.
        return request.thinking or ("off" if request.tools and self.thinking_tools == "nowhere" else None)

    def _turns_off(self, request: Request) -> bool:
        return self.thinking_fields(request) == thinking.WAYS[self.steering]["off"][0]


def write_body(request: Request, model: Model, dialect: Dialect, cap: int | None = None) -> Json:
    """In the form of chat completions."""
    steering, thinks = dialect.thinking_fields(request), dialect.thinking_room(request) > 0
    if not dialect.uses_responses(request):
        request = replace(request, messages=[*map(responses.for_chat, request.messages)])
    if emulated := dialect.emulates_tools(request):
        request = schema_tools.without_tools(request)
    elif dialect.tools != "native" and not request.tools:
        request = replace(request, messages=schema_tools.plain_history(request.messages))
    body: Json = {"model": model.name, "messages": request.messages} | steering
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        # Claude refuses a forced call while it thinks.
        may_force = dialect.forces_tools and not (thinks and dialect.steering == "anthropic")
        if request.must_call and may_force and request.schema is None:
            body["tool_choice"] = "required"
    if request.schema is not None:
        _ask_for_json(body, request.schema, dialect)
    if dialect.temperature and not thinks and (request.schema is not None or model.small):
        body["temperature"] = 0
    if cap and dialect.cap:
        body[dialect.cap] = cap
    if request.stream and dialect.stream and not emulated:
        body["stream"] = True
        if dialect.stream_usage:
            body["stream_options"] = {"include_usage": True}
    if not dialect.system_role:
        body["messages"] = [turn | {"role": "user"} if turn["role"] == "system" else turn for turn in body["messages"]]
    return body


def adapt(dialect: Dialect, body: Json, said: str) -> Dialect | None:
    """A dialect that avoids what the endpoint rejected in `body`, if there is one."""
    if "temperature" in body and "temperature" in said.lower():
        return replace(dialect, temperature=False)
    if "tools" in body and "reasoning_effort" in said and responses.PATH in said:
        if dialect.thinking_tools == "chat":
            return replace(_thinking(dialect), thinking_tools="responses")
        return replace(dialect, tools="through_schema")
    steering = {name: value for name, value in body.items() if name in thinking.FIELDS}
    if steering and _blames_thinking(steering, said):
        return _without_thinking(dialect, steering, said)
    if "max_tokens" in body and "max_completion_tokens" in said:
        # Only reasoning models reject the older parameter name.
        return replace(_thinking(dialect), cap="max_completion_tokens", renamed_cap=True)
    if "max_completion_tokens" in body and "max_completion_tokens" in said and not dialect.renamed_cap:
        return replace(dialect, cap="max_tokens", renamed_cap=True)
    if dialect.cap in body and re.search(r"max.?(completion.|output.?)?tokens", said, re.I):
        return replace(dialect, cap="")
    if "stream_options" in body and re.search("stream_options|include_usage", said):
        return replace(dialect, stream_usage=False)
    if "stream" in body and re.search(r"\bstream", said, re.I):
        return replace(dialect, stream=False)
    if dialect.system_role and re.search(r"'system'|system (role|message)|developer instruction", said, re.I):
        return replace(dialect, system_role=False)
    if "tool_choice" in body and _ABOUT_TOOLS.search(said):
        return replace(dialect, forces_tools=False)
    wanted = body.get("response_format")
    if "tools" in body and _ABOUT_TOOLS.search(said):
        return replace(dialect, tools="without_schema" if wanted and _ABOUT_FORMAT.search(said) else "through_schema")
    if wanted and _ABOUT_FORMAT.search(said):
        if wanted["type"] == "json_object":
            # Gemini's bare "invalid argument" may blame a schema, but here none was sent.
            return None if said.endswith("invalid argument.") else replace(dialect, format="prompt")
        if _ABOUT_THIS_SCHEMA.search(said):
            return replace(
                dialect, refused_schemas=dialect.refused_schemas | {compact_json(wanted["json_schema"]["schema"])}
            )
        return replace(dialect, format="json_object")
    return None


def _thinking(dialect: Dialect) -> Dialect:
    return dialect if dialect.thinks == "always" else replace(dialect, thinks="by_default")


def _blames_thinking(steering: Json, said: str) -> bool:
    # Gemini's only error message for a thinking level that is too low for the model.
    if said.endswith("invalid argument."):
        return steering.get("reasoning_effort") in ("none", "minimal")
    # A schema's own fields, such as a column named "effort", may be quoted in an error about it.
    return bool(_ABOUT_THINKING.search(said)) and not re.search("tool_choice|schema", said, re.I)


def _without_thinking(dialect: Dialect, refused: Json, said: str) -> Dialect:
    ways = [refused]
    if _NO_SUCH_PARAMETER.search(said):  # a model that doesn't think at all
        ways = [way for level in thinking.WAYS[dialect.steering].values() for way in level]
        dialect = replace(dialect, thinks="no")
    return replace(dialect, refused_thinking=dialect.refused_thinking | set(map(compact_json, ways)))


def _ask_for_json(body: Json, schema: Json, dialect: Dialect) -> None:
    form = dialect.format
    if form == "json_schema" and dialect.refused_schemas and compact_json(schema) in dialect.refused_schemas:
        form = "json_object"
    if form == "json_schema":
        wanted = {"name": "reply", "strict": _is_strict(schema), "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": wanted}
    elif form == "json_object":
        body["response_format"] = {"type": "json_object"}
    if form != "json_schema" or dialect.show_schema:
        lead = "When you have no more tools to call, reply" if "tools" in body else "Reply"
        note = f"{lead} with only a JSON object that fits this JSON Schema:\n{compact_json(schema)}"
        body["messages"] = schema_tools.with_instruction(body["messages"], note)


def _is_strict(node: Any) -> bool:
    """OpenAI's strict mode refuses an object with optional or unlisted properties."""
    if isinstance(node, list):
        return all(_is_strict(item) for item in node if not isinstance(item, str))
    if not isinstance(node, dict):
        return True
    if node.get("type") == "object" and (
        node.get("additionalProperties") is not False
        or set(node.get("required", ())) != set(node.get("properties", ()))
    ):
        return False
    return all(_is_strict(value) for value in node.values() if not isinstance(value, str))
