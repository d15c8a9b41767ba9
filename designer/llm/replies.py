"""Find the JSON in what a model wrote."""

import json
import re
from typing import Any

from designer.definition.values import figure_or_float

# Models put real line breaks inside strings.
_DECODER = json.JSONDecoder(strict=False, parse_float=figure_or_float)
_THINKING = re.compile(r"\s*<(think|thinking|thought)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_FENCE = re.compile(r"^[ \t]*```\w*\s*(?=[{\[])", re.MULTILINE)
_OPENING = re.compile(r'\{\s*["}]|\[\s*[{"]')
_BRACKET_OR_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\]]', re.DOTALL)
_BEFORE_KEY = re.compile(r'\s*[{,]\s*(?=")')
_COLON = re.compile(r"\s*:\s*")
_AFTER_VALUE = re.compile(r"\s*[,}]")


def without_thinking(text: str) -> str:
    """Only a leading block is removed: the same tag further on may be the user's own data."""
    if found := _THINKING.match(text):
        return text[found.end() :]
    # Some chat templates write the opening tag themselves, so the reply holds only the closing one.
    before, closed, after = text.partition("\n</think>")
    if closed and "<think>" not in before and not before.lstrip().startswith(("{", "[", "`")):
        return after.lstrip()
    return text


def read_json(text: str) -> Any:
    """The reply's JSON value, ignoring text around it. A fragment of malformed JSON is never taken for the whole."""
    text = without_thinking(text)
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        pass
    at = _first_value(text)
    while at is not None:
        try:
            return _DECODER.raw_decode(text, at)[0]
        except (ValueError, RecursionError):
            following = _OPENING.search(text, _end_of_brackets(text, at))
            at = following.start() if following else None
    raise ValueError("The reply holds no complete JSON.")


def read_partial_object(text: str) -> dict[str, Any]:
    """The members of a JSON object that were complete before it was cut off."""
    text = without_thinking(text)
    members: dict[str, Any] = {}
    at = _first_value(text)
    while at is not None and (start := _BEFORE_KEY.match(text, at)):
        try:
            key, at = _DECODER.raw_decode(text, start.end())
            if not (colon := _COLON.match(text, at)):
                break
            value, at = _DECODER.raw_decode(text, colon.end())
        except (ValueError, RecursionError):
            break
        if isinstance(value, int | float) and not _AFTER_VALUE.match(text, at):
            break  # 12 may be the start of 125
        members[key] = value
    return members


def _first_value(text: str) -> int | None:
    opening = _OPENING.search(text)
    if opening and not text[: opening.start()].strip():
        return opening.start()
    if fence := _FENCE.search(text):
        return fence.end()
    return opening.start() if opening else None


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for found in _BRACKET_OR_STRING.finditer(text, start):
        depth += (found[0] in "{[") - (found[0] in "}]")
        if depth == 0:
            return found.end()
    return len(text)
