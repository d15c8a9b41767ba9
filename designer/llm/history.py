"""Repairs a model's reply so that it can be sent back as part of a conversation."""

import json
from collections.abc import Callable

from designer.llm.tokens import message_text
from designer.llm.types import Json, Reply


def sendable(reply: Reply, if_empty: str) -> Json:
    """The message as received, repaired where servers would reject it: no content, or arguments that aren't JSON."""
    if reply.tool_calls:
        return with_arguments(reply.message, lambda written: written if _is_json(written) else "{}")
    return reply.message if message_text(reply.message).strip() else reply.message | {"content": if_empty}


def with_arguments(message: Json, change: Callable[[str], str]) -> Json:
    calls = [
        call | {"function": call["function"] | {"arguments": change(call["function"].get("arguments") or "")}}
        for call in message["tool_calls"]
    ]
    return message | {"tool_calls": calls}


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
