"""Parses a chat completion, whole or streamed, allowing for each server's quirks."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal

from designer.llm.replies import without_thinking
from designer.llm.schema_tools import new_call_id
from designer.llm.tokens import estimate_message, message_text
from designer.llm.types import Json, Reply, ToolCall

_REPEATS = re.compile(r"(.)\1{2,}", re.DOTALL)
_JOINED_FIELDS = ("content", "refusal", "reasoning", "reasoning_content", "arguments", "text", "summary")


def read_reply(completion: Json, estimated_prompt: int, seconds: float) -> Reply:
    choice = completion["choices"][0]
    message: Json = {"role": "assistant"} | (choice.get("message") or {})
    calls = tuple(_read_call(call) for call in message.get("tool_calls") or ())
    text = without_thinking(message_text(message))
    if not calls:
        # Servers reject a history that has an empty list of tool calls, or a turn with no content.
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or ""
    reason = str(choice.get("finish_reason"))
    finish: Literal["stop", "length", "refusal"] = "length" if reason in ("length", "max_tokens") else "stop"
    if message.get("refusal") or reason.startswith(("content_filter", "refusal")):
        finish, text = "refusal", text or str(message.get("refusal") or "")
    usage = completion.get("usage") or {}
    prompt = count(usage, "prompt_tokens")
    # Gemini bills its thinking, but counts it only in the total.
    written = max(count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt if prompt else 0)
    tokens = prompt or estimated_prompt, written or estimate_message(message)
    details = usage.get("prompt_tokens_details") if isinstance(usage, dict) else None
    cached = count(details, "cached_tokens") or count(usage, "prompt_cache_hit_tokens")
    return Reply(text, message, finish, calls, *tokens, seconds, cached, count(details, "cache_write_tokens"))


def has_thought(completion: Json, reply: Reply) -> bool:
    usage = completion.get("usage")
    details = usage.get("completion_tokens_details") if isinstance(usage, dict) else None
    shown = reply.message.get("reasoning_content") or reply.message.get("reasoning")
    if count(details, "reasoning_tokens") or shown or message_text(reply.message).startswith("<think>"):
        return True
    # Anthropic's endpoint neither returns thinking nor counts it separately. Infer it when far more tokens were billed
    # than written.
    return reply.finish == "length" and reply.completion_tokens > 3 * estimate_message(reply.message) + 20


def count(usage: Any, name: str) -> int:
    value = usage.get(name) if isinstance(usage, dict) else None
    return value if isinstance(value, int) and value > 0 else 0


def tokens_kept(completion: Json, messages: list[Json]) -> int | None:
    """The prompt tokens that the server counted, if they are so few that it must have truncated the prompt."""
    read = count(completion.get("usage"), "prompt_tokens")
    if read < 256:
        return None  # no server has so small a context, so the count is bogus
    # English has four or five characters per token. A count at a common context size needs less evidence.
    on_the_limit = any(abs(read - 2**power) <= 8 for power in range(10, 18))
    most_characters = read * (5 if on_the_limit else 8)
    texts = [message_text(message) for message in messages if message["role"] != "assistant"]
    if sum(map(len, texts)) <= most_characters:
        return None
    # Padding and ruled lines pack many characters into one token.
    return read if sum(len(_REPEATS.sub(r"\1", text)) for text in texts) > most_characters else None


def _read_call(call: Json) -> ToolCall:
    """Also repairs the call in place, since it is sent back to the server with the next turn."""
    function = call["function"] = call.get("function") or {}
    arguments = function.get("arguments") or "{}"
    function["arguments"] = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function["name"] = str(function.get("name") or "")
    call["id"] = call.get("id") or new_call_id()
    call.setdefault("type", "function")
    return ToolCall(call["id"], function["name"], function["arguments"])


class StreamedCompletion:
    """Assembles a stream's chunks into the equivalent non-streamed completion."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._finish_reason: str | None = None
        self._on_text = on_text
        self._message: Json = {}
        self._calls: list[Json] = []
        self._by_index: dict[Any, Json] = {}
        self._usage: Json | None = None
        self._shown = 0

    @property
    def is_whole(self) -> bool:
        return self._finish_reason is not None

    def add(self, chunk: Json) -> None:
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or ())[:1]:
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            delta = choice.get("delta") or {}
            for piece in delta.pop("tool_calls", None) or ():
                self._add_call(piece)
            for piece in delta.pop("reasoning_details", None) or ():
                self._add_reasoning(piece)
            _merge(self._message, delta)
            if delta.get("content"):
                self._show()

    def whole(self) -> Json:
        message = {"content": None} | self._message | {"tool_calls": self._calls}
        return {"choices": [{"message": message, "finish_reason": self._finish_reason}], "usage": self._usage}

    def _add_call(self, piece: Json) -> None:
        index = piece.pop("index", None)
        call = self._by_index.get(index)
        # Gemini gives parallel calls one index, and tells them apart by id.
        if call is None or (piece.get("id") and call.get("id") not in (None, piece["id"])):
            call = self._by_index[index] = {}
            self._calls.append(call)
        _merge(call, piece)

    def _add_reasoning(self, piece: Json) -> None:
        """OpenRouter streams a reasoning block in pieces, and its signature is valid only for the joined text."""
        blocks = self._message.setdefault("reasoning_details", [])
        place = piece.get("index"), piece.get("type")
        block = next((block for block in blocks if (block.get("index"), block.get("type")) == place), None)
        if block is None or "data" in piece:  # an encrypted block comes whole
            blocks.append(piece)
        else:
            _merge(block, piece)

    def _show(self) -> None:
        text = message_text(self._message)
        if not self._shown and "<thinking>".startswith(text.lstrip()):
            return  # too early to tell
        text = without_thinking(text)
        if len(text) > self._shown:
            self._on_text(text[self._shown :])
            self._shown = len(text)


def _merge(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        known = whole.get(name)
        if isinstance(value, dict) and isinstance(known, dict):
            _merge(known, value)
        elif known and type(known) is type(value) and (name in _JOINED_FIELDS or isinstance(value, list)):
            whole[name] = known + value
        elif value or (known is None and value is not None):
            whole[name] = value
