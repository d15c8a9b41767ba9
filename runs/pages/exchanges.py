"""A model request and its reply, for people to read."""

from typing import Any, NamedTuple

from django.utils.crypto import get_random_string

from designer.json_text import indented_json
from runs.models import ModelRequest

_ROLES = {"system": "System prompt", "user": "User prompt", "assistant": "The model, earlier", "tool": "Tool result"}


class Message(NamedTuple):
    title: str
    text: str
    reasoning: str
    calls: list[tuple[str, str]]  # each tool's name, and its arguments


def exchange_json(exchange: ModelRequest, sent: dict[str, Any]) -> dict[str, Any]:
    facts = ("id", "step", "model", "rows", "seconds", "prompt_tokens", "completion_tokens", "cost", "error")
    return {name: getattr(exchange, name) for name in facts} | {"sent": sent, "reply": exchange.reply}


def exchange_context(exchange: ModelRequest) -> dict[str, Any]:
    """For runs/trace/_exchange.html."""
    sent = exchange.as_sent()
    return {
        "exchange": exchange,
        "prompts": [_message(_ROLES.get(each.get("role"), "Message"), each) for each in sent["messages"]],
        "reply": exchange.reply and _message("Reply", exchange.reply),
        "schema": sent["schema"] and indented_json(sent["schema"]),
        "tools": sent["tools"] and indented_json(sent["tools"]),
        "raw_id": get_random_string(8),  # a page may show one request twice
        "raw": indented_json(exchange_json(exchange, sent)),
    }


def _message(title: str, message: dict[str, Any]) -> Message:
    """A reply is kept as the endpoint gave it, so nothing about its shape is taken for granted."""
    calls = message.get("tool_calls")
    functions = [call.get("function") for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
    return Message(
        title,
        _text(message.get("content") or message.get("refusal")),
        _text(message.get("reasoning_content") or message.get("reasoning")),
        [(_text(each.get("name")), _text(each.get("arguments"))) for each in functions if isinstance(each, dict)],
    )


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else indented_json(value)
