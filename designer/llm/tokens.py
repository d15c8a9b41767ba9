"""Token counts without a tokenizer: close enough to size a prompt, and cheap enough to run on every row."""

import json

from designer.json_text import compact_json
from designer.llm.pictures import picture_tokens, pictures_in
from designer.llm.types import Json, Request

_DIGITS = b"0123456789"
_PER_MESSAGE = 4


def estimate_tokens(text: str) -> int:
    data = text.encode(errors="replace")
    digits = len(data) - len(data.translate(None, _DIGITS))
    # A letter is a quarter of a token and a digit a half. Each further byte of UTF-8 adds three eighths,
    # which makes a Chinese, Japanese or Korean character a whole token.
    return (2 * len(text) + 2 * digits + 3 * (len(data) - len(text)) + 7) // 8


def message_text(message: Json) -> str:
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    return content


def estimate_message(message: Json) -> int:
    calls = message.get("tool_calls")
    words = estimate_tokens(message_text(message) + (json.dumps(calls) if calls else ""))
    return words + sum(map(picture_tokens, pictures_in(message)))


def estimate_request(request: Request) -> int:
    """The size of the prompt, with its schema and tools. The reply is not counted."""
    total = sum(estimate_message(message) + _PER_MESSAGE for message in request.messages)
    extras = [request.schema] if request.schema else []
    extras += [vars(tool) for tool in request.tools]
    return total + (estimate_tokens(compact_json(extras)) if extras else 0)
