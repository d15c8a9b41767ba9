"""What the steps that hold a conversation with a model have in common."""

from dataclasses import replace
from typing import Any

from designer.llm.replies import read_json
from designer.llm.types import Model, Reply, Request
from runs.steps.typed_values import Rejected, shown

MOST_UNUSABLE_REPLIES = 6


def prompt_room(model: Model) -> int:
    """The tokens that a request may take, leaving space for the reply."""
    return model.context_tokens - min(model.max_output_tokens, model.context_tokens // 4)


def sized(request: Request, expected: int, most: int) -> Request:
    """With a cap for a reply of the `expected` size, which grows as far as `most` if the reply is cut."""
    return replace(request, max_tokens=min(expected, most), grow_to=most)


def whole_text_of(reply: Reply) -> str:
    if reply.finish == "length":
        raise Rejected("The reply was cut off at the length limit. It must be shorter.")
    if reply.finish == "refusal":
        raise Rejected(f"The model refused to answer. {reply.text}".strip())
    return reply.text.strip()


def json_of(reply: Reply) -> Any:
    text = whole_text_of(reply)
    try:
        return read_json(text)
    except ValueError:
        raise Rejected(f"The reply is {shown(text) if text else 'empty'}, not the JSON that was asked for.") from None
