"""Write a request the way one endpoint accepts it, and find another way when it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from designer.json_text import compact_json
from designer.llm import schema_tools
from designer.llm.types import Json, Model, Request

THINKING_TOKENS = 8_000
_ABOUT_FORMAT = re.compile(
    r"response.?(format|schema|mime)|json.?(schema|object|mode)|schema|structured|grammar|invalid argument", re.I
)
_ABOUT_THIS_SCHEMA = re.compile(
    r"invalid schema|too many|too (large|complex)|exceed|nesting|enum|keyword|invalid argument", re.I
)
_ABOUT_TOOLS = re.compile(r"\btool|function.?call|\bfunctions\b", re.I)


@dataclass(frozen=True)
class Dialect:
    format: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    show_schema: bool = False  # for an endpoint that accepts `json_schema` and ignores it
    refused_schemas: frozenset[str] = frozenset()
    tools: Literal["native", "without_schema", "through_schema"] = "native"
    forces_tools: bool = True
    cap: Literal["max_tokens", "max_completion_tokens", ""] = "max_tokens"
    thinks: bool = False  # hidden reasoning counts against the cap
    temperature: bool = True
    system_role: bool = True
    stream: bool = True
    stream_usage: bool = True

    def emulates_tools(self, request: Request) -> bool:
        if not request.tools:
            return False
        return self.tools == "through_schema" or (self.tools == "without_schema" and request.schema is not None)


def reply_cap(request: Request, model: Model, dialect: Dialect) -> int | None:
    """The cap that is really sent, which is the one that a budget must reserve."""
    if not request.max_tokens or not dialect.cap:
        return None
    return min(request.max_tokens + THINKING_TOKENS * dialect.thinks, max(model.max_output_tokens, request.max_tokens))


def write_body(request: Request, model: Model, dialect: Dialect) -> Json:
    if emulated := dialect.emulates_tools(request):
        request = schema_tools.without_tools(request)
    elif dialect.tools != "native" and not request.tools:
        request = replace(request, messages=schema_tools.plain_history(request.messages))
    body: Json = {"model": model.name, "messages": request.messages}
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
        if request.must_call and dialect.forces_tools and request.schema is None:
            body["tool_choice"] = "required"
    if request.schema is not None:
        _ask_for_json(body, request.schema, dialect)
    if dialect.temperature and (request.schema is not None or model.small):
        body["temperature"] = 0
    if cap := reply_cap(request, model, dialect):
        body[dialect.cap] = cap
    if request.stream and dialect.stream and not emulated:
        body["stream"] = True
        if dialect.stream_usage:
            body["stream_options"] = {"include_usage": True}
    if not dialect.system_role:
        body["messages"] = [turn | {"role": "user"} if turn["role"] == "system" else turn for turn in body["messages"]]
    return body


def adapt(dialect: Dialect, body: Json, said: str) -> Dialect | None:
    """A dialect that avoids what the endpoint complained of in `body`, if there is one."""
    if "temperature" in body and "temperature" in said.lower():
        return replace(dialect, temperature=False)
    if dialect.cap in body and "tokens" in said and "too large" in said:
        return replace(dialect, cap="")
    if "max_tokens" in body and "max_completion_tokens" in said:
        return replace(dialect, cap="max_completion_tokens", thinks=True)
    if "max_completion_tokens" in body and "max_completion_tokens" in said and not dialect.thinks:
        return replace(dialect, cap="max_tokens", thinks=True)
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
