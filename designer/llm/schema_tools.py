"""Emulates tool calls for a model that lacks them: it picks a tool, or answers, through the reply schema."""

import json
import uuid
from dataclasses import replace
from typing import Any

from designer.json_text import compact_json
from designer.llm.replies import read_json
from designer.llm.tokens import message_text
from designer.llm.types import Json, Reply, Request, ToolCall, strict_object


def without_tools(request: Request) -> Request:
    definitions: Json = {}
    answer = _embedded(request.schema, "answer", definitions) if request.schema else {"type": "string"}
    options = [] if request.must_call else [strict_object({"answer": answer})]
    lines = ["Tools you can call:"]
    for number, tool in enumerate(request.tools):
        arguments = _embedded(tool.parameters, f"tool{number}", definitions)
        options.append(strict_object({"tool": {"type": "string", "enum": [tool.name]}, "arguments": arguments}))
        lines.append(
            f"- {tool.name}: {tool.description} Arguments: {compact_json(tool.parameters.get('properties', {}))}"
        )
    ending = f"...}}}}, with an answer that fits {compact_json(request.schema)}" if request.schema else '"..."}}.'
    lines += [
        'To call a tool, reply {"next":{"tool":"its name","arguments":{...}}}. You will be given its result.',
        'When the work is done, reply {"next":{"answer":' + ending,
    ]
    # Strict mode allows no anyOf at the root, hence the wrapper.
    schema = strict_object({"next": {"anyOf": options}}) | ({"$defs": definitions} if definitions else {})
    messages = with_instruction(plain_history(request.messages), "\n".join(lines))
    return replace(request, messages=messages, schema=schema, tools=())


def read_choice(reply: Reply) -> Reply:
    """The reply as it would have come from a model with tool calls. One that can't be read stays as it is."""
    try:
        value = read_json(reply.text)
    except ValueError:
        return reply
    choice = value.get("next", value) if isinstance(value, dict) else None
    if isinstance(choice, dict) and isinstance(choice.get("tool"), str):
        call = ToolCall(new_call_id(), choice["tool"], _as_text(choice.get("arguments", {})))
        written = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        message = {"role": "assistant", "content": None, "tool_calls": [written]}
        return replace(reply, text="", message=message, tool_calls=(call,))
    if isinstance(choice, dict) and "answer" in choice:
        text = _as_text(choice["answer"])
        return replace(reply, text=text, message={"role": "assistant", "content": text})
    return reply


def plain_history(messages: list[Json]) -> list[Json]:
    """Earlier calls and their results as ordinary turns, which every chat template keeps."""
    names: dict[str, str] = {}
    turns: list[Json] = []
    for message in messages:
        if calls := message.get("tool_calls"):
            names |= {call["id"]: call["function"]["name"] for call in calls}
            turns.append({"role": "assistant", "content": "\n".join(_written(call["function"]) for call in calls)})
        elif message["role"] == "tool":
            name = names.get(message.get("tool_call_id", ""), "the tool")
            turns.append({"role": "user", "content": f"Result of {name}:\n{message_text(message)}"})
        else:
            turns.append(message)
    return turns


def with_instruction(messages: list[Json], note: str) -> list[Json]:
    if messages and messages[0]["role"] == "system":
        return [messages[0] | {"content": f"{message_text(messages[0])}\n\n{note}"}, *messages[1:]]
    return [{"role": "system", "content": note}, *messages]


def new_call_id() -> str:
    return f"call_{uuid.uuid4().hex[:16]}"


def _written(function: Json) -> str:
    return f'{{"next":{{"tool":{compact_json(function["name"])},"arguments":{function.get("arguments") or "{}"}}}}}'


def _embedded(schema: Json, prefix: str, definitions: Json) -> Json:
    """References start at the root, so a nested schema's definitions move there, under names of their own."""
    moved: Json = json.loads(compact_json(schema).replace('"$ref":"#/$defs/', f'"$ref":"#/$defs/{prefix}_'))
    definitions |= {f"{prefix}_{name}": value for name, value in moved.pop("$defs", {}).items()}
    return moved


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else compact_json(value)
