"""What people and models wrote, as span attributes. None of it is sent unless the admin has turned content on."""

import json
from typing import Any

from designer.fields import dump_json
from designer.wording import clipped
from runs.journal.events import (
    Began,
    Ended,
    EventData,
    ModelRequested,
    RunSettled,
    RunStarted,
    StageStarted,
    ToolFinished,
    ToolStarted,
)
from runs.models import ModelRequest
from runs.shapes import Json

_MOST_CHARACTERS = 32_000
_MOST_IN_AN_EVENT = 1_000
_LEAST_OF_A_MESSAGE = 200


def content_of(event: EventData) -> Json:
    """`input.value` and `output.value` are what viewers show for a span that the GenAI conventions don't cover."""
    match event:
        case ToolStarted():
            return {"gen_ai.tool.call.arguments": _json(event.arguments)}
        case StageStarted() if "arguments" in event.details:
            return {"gen_ai.tool.call.arguments": _json(event.details["arguments"])}
        case ToolFinished() if event.result:
            return {"gen_ai.tool.call.result": _json(event.result)}
        case RunStarted() | Began():
            return {"input.value": _json(event.inputs)}
        case Ended() if event.result:
            return {"output.value": _json(event.result)}
        case RunSettled():
            report = event.report
            return {"output.value": _json(report["outputs"]), "branchline.run.warnings": _json(report["warnings"])}
        case ModelRequested():
            return _exchange(event.request)
    return {}


def details_of(event: EventData) -> Json:
    data = {name: value for name, value in event.to_data().items() if name != "parent"}
    return {"branchline.details": clipped(dump_json(data), _MOST_IN_AN_EVENT)}


def _json(value: Any) -> str:
    return clipped(dump_json(value), _MOST_CHARACTERS)


def _exchange(request_id: str) -> Json:
    if not (request := ModelRequest.objects.filter(pk=request_id).first()):
        return {}
    messages = request.as_sent()["messages"]
    share = max(_LEAST_OF_A_MESSAGE, _MOST_CHARACTERS // len(messages))
    content = {"gen_ai.input.messages": dump_json([_message(message, share) for message in messages])}
    if request.reply:
        reason = "tool_call" if request.reply.get("tool_calls") else "stop"
        reply = _message(request.reply, _MOST_CHARACTERS) | {"finish_reason": reason}
        content["gen_ai.output.messages"] = dump_json([reply])
    return content


def _message(message: Json, most: int) -> Json:
    """Texts are shortened one by one, so that the whole stays valid JSON."""
    content, role = message.get("content") or "", message.get("role", "assistant")
    text = clipped(content if isinstance(content, str) else dump_json(content), most)
    if role == "tool":
        parts = [{"type": "tool_call_response", "id": message.get("tool_call_id"), "response": text}]
    else:
        parts = [{"type": "text", "content": text}] if text else []
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = _arguments(function.get("arguments"), most)
        parts.append({"type": "tool_call", "id": call.get("id"), "name": function.get("name"), "arguments": arguments})
    return {"role": role, "parts": parts}


def _arguments(given: Any, most: int) -> Any:
    text = clipped(given if isinstance(given, str) else dump_json(given), most)
    try:
        return json.loads(text)
    except ValueError:
        return text
