"""OpenAI's Responses API, which its models need to think and call tools in one request.

Requests and replies are translated from and to chat completions, so nothing else knows the difference.
"""

from collections.abc import Callable

from designer.llm.completions import count
from designer.llm.tokens import message_text
from designer.llm.types import Json

PATH = "/responses"
_ITEMS = "response_items"  # on an assistant's message: its output as received, with the encrypted reasoning


def request_from(chat: Json) -> Json:
    body: Json = {
        "model": chat["model"],
        "input": [item for message in chat["messages"] for item in _items(message)],
        # Here a function is strict unless it says otherwise, which would make every optional argument required.
        "tools": [{"type": "function", **tool["function"], "strict": False} for tool in chat["tools"]],
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    body |= {name: chat[name] for name in ("tool_choice", "stream") if name in chat}
    if cap := chat.get("max_completion_tokens") or chat.get("max_tokens"):
        body["max_output_tokens"] = cap
    if effort := chat.get("reasoning_effort"):
        body["reasoning"] = {"effort": effort}
    if wanted := chat.get("response_format"):
        body["text"] = {"format": {"type": wanted["type"], **wanted.get("json_schema", {})}}
    return body


def completion_from(response: Json) -> Json:
    reason = (response.get("incomplete_details") or {}).get("reason")
    usage = response.get("usage") or {}
    choice = {
        "message": _message(response["output"]) | {_ITEMS: response["output"]},
        "finish_reason": "length" if reason == "max_output_tokens" else reason or "stop",
    }
    return {
        "choices": [choice],
        "usage": {
            "prompt_tokens": count(usage, "input_tokens"),
            "completion_tokens": count(usage, "output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        },
    }


def for_chat(message: Json) -> Json:
    """Chat completions refuse a field that they don't know."""
    return {name: value for name, value in message.items() if name != _ITEMS} if _ITEMS in message else message


class StreamedResponse:
    """Shows the text as it comes. The last event holds the whole response."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._response: Json = {}

    @property
    def is_whole(self) -> bool:
        return bool(self._response)

    def add(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self._on_text(event["delta"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._response = event["response"]
        elif kind == "error":
            self._response = {"error": event}

    def whole(self) -> Json:
        return self._response


def _message(output: list[Json]) -> Json:
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    calls = [
        {"id": item["call_id"], "type": "function", "function": {name: item[name] for name in ("name", "arguments")}}
        for item in output
        if item["type"] == "function_call"
    ]
    message = {"role": "assistant", "content": "".join(part.get("text", "") for part in parts), "tool_calls": calls}
    refusal = "".join(part.get("refusal", "") for part in parts)
    return message | ({"refusal": refusal} if refusal else {})


def _items(message: Json) -> list[Json]:
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": message_text(message)}]
    if message["role"] != "assistant":
        content = message["content"]
        return [{"role": message["role"], "content": content if isinstance(content, str) else [*map(_part, content)]}]
    text, calls = message_text(message), message.get("tool_calls") or []
    if received := message.get(_ITEMS):
        # The API rejects reasoning without the items that followed it, so it is sent back only if those are unchanged.
        original = _message(received)
        if (text or calls) and (original["content"], original["tool_calls"]) == (text, calls):
            return list(received)
    said = [{"role": "assistant", "content": text}] if text else []
    return said + [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls]


def _part(part: Json) -> Json:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    return {"type": "input_text", "text": part["text"]}
