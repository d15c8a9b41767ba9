"""Tool calls for a model that has none of its own: it picks a tool, or answers, through the reply schema."""

import json
import uuid
from dataclasses import replace
from typing import Any

from designer.llm.replies import read_json
from designer.llm.tokens import message_text
from designer.llm.types import Json, Reply, Request, ToolCall

ANSWER = "final answer"  # no tool's name has a space


def without_tools(request: Request) -> Request:
    definitions: Json = {}
    answer = _embedded(request.schema, "answer", definitions) if request.schema else {"type": "string"}
    options = [_object(ANSWER, answer)]
    lines = ["You can use these tools:"]
    for number, tool in enumerate(request.tools):
        options.append(_object(tool.name, _embedded(tool.parameters, f"tool{number}", definitions)))
        lines.append(f"- {tool.name}: {tool.description} Arguments: {_dump(tool.parameters.get('properties', {}))}")
    shape = f"JSON that fits {_dump(request.schema)}" if request.schema else "text"
    lines += [
        'To use a tool, reply {"next":{"TOOL_NAME":{ARGUMENTS}}}. You will be given its result.',
        f'When the work is done, reply {{"next":{{"{ANSWER}":ANSWER}}}}, where ANSWER is {shape}.',
    ]
    # OpenAI's strict mode allows no anyOf at the root, and no two options that start with the same key.
    schema = _object("next", {"anyOf": options}) | ({"$defs": definitions} if definitions else {})
    messages = with_instruction(plain_history(request.messages), "\n".join(lines))
    return replace(request, messages=messages, schema=schema, tools=())


def read_choice(reply: Reply) -> Reply:
    """The reply as it would have come from a model with tool calls. One that can't be read stays as it is."""
    try:
        ((name, value),) = read_json(reply.text)["next"].items()
    except (ValueError, LookupError, TypeError, AttributeError):
        return reply
    text = value if isinstance(value, str) else _dump(value)
    if name == ANSWER:
        return replace(reply, text=text, message={"role": "assistant", "content": text})
    call = ToolCall(new_call_id(), name, text)
    written = {"id": call.id, "type": "function", "function": {"name": name, "arguments": text}}
    message = {"role": "assistant", "content": None, "tool_calls": [written]}
    return replace(reply, text="", message=message, tool_calls=(call,))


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
    return f'{{"next":{{{_dump(function["name"])}:{function.get("arguments") or "{}"}}}}}'


def _embedded(schema: Json, prefix: str, definitions: Json) -> Json:
    """References start at the root, so a nested schema's definitions move there, under names of their own."""
    moved: Json = json.loads(_dump(schema).replace('"$ref":"#/$defs/', f'"$ref":"#/$defs/{prefix}_'))
    definitions |= {f"{prefix}_{name}": value for name, value in moved.pop("$defs", {}).items()}
    return moved


def _object(key: str, value: Json) -> Json:
    return {"type": "object", "properties": {key: value}, "required": [key], "additionalProperties": False}


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
