"""The messages of an agent step, and keeping them within the model's context."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from designer.errors import UserError
from designer.llm.history import sendable, with_arguments
from designer.llm.tokens import estimate_message, estimate_request, message_text
from designer.llm.types import NO_LIMIT, Json, Reply, Request, Tool, ToolCall
from runs.steps.asking import sized

_FIRST_CAP = 4_096  # tokens: a report of several pages. It grows if a reply is cut
_SHORTEST = 400  # characters that are always kept of a message
_LEFT_OUT = "\n[The last {:,} characters are left out, because they don't fit your context.]"


@dataclass
class Conversation:
    messages: list[Json]
    tools: tuple[Tool, ...]
    schema: Json | None
    room: int  # in tokens
    _must_call: bool = False
    _opening: int = field(init=False)
    _tool_names: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._opening = len(self.messages)

    @property
    def given_text(self) -> str:
        """All that the model was given to read, as opposed to what it wrote or was told of its mistakes."""
        given = self.messages[: self._opening] + [message for message in self.messages if message["role"] == "tool"]
        return "\n\n".join(map(message_text, given))

    def add_reply(self, reply: Reply) -> None:
        self._must_call = False
        self.messages.append(sendable(reply, "(no reply)"))

    def add_result(self, call: ToolCall, text: str) -> None:
        self._tool_names[call.id] = call.name
        self.messages.append({"role": "tool", "tool_call_id": call.id, "content": text})

    def add_correction(self, text: str, *, needs_tool: bool = False) -> None:
        self._must_call = needs_tool
        self.messages.append({"role": "user", "content": text})

    def request(self, warn: Callable[[str], None]) -> Request:
        """What the model wrote earlier is shortened first, then the longest results. The opening never is."""
        request = Request(list(self.messages), self.schema, self.tools, stream=True, must_call=self._must_call)
        # A model that has written at length is likely to do so again, in a correction or a second file.
        written = (estimate_message(message) for message in self.messages if message["role"] == "assistant")
        request = sized(request, max(_FIRST_CAP, 2 * max(written, default=0)), NO_LIMIT)
        messages = request.messages
        later = sorted(
            range(self._opening, len(messages)),
            key=lambda at: (messages[at]["role"] != "assistant", -estimate_message(messages[at])),
        )
        for at in later:
            if (excess := estimate_request(request) - self.room) <= 0:
                return request
            whole = messages[at]
            messages[at] = _shortened(whole, excess)
            if whole["role"] == "tool" and messages[at] != whole:
                warn(
                    f"The result of {self._tool_names[whole['tool_call_id']]} did not fit the model's context, so the "
                    "agent step read only its start. Use a model with a larger context, or ask the tool for less."
                )
        if estimate_request(request) > self.room:
            raise UserError(
                f"The conversation has outgrown the model's context, which has room for about {self.room:,} tokens. "
                "Split the work over several steps, or use a model with a larger context."
            )
        return request


def _shortened(message: Json, excess: int) -> Json:
    if message.get("tool_calls"):
        stand_in = json.dumps({"note": "Left out, because these arguments don't fit your context."})
        return with_arguments(message, lambda written: written if len(written) <= _SHORTEST else stand_in)
    text, tokens = message_text(message), estimate_message(message)
    keep = len(text)
    while keep > _SHORTEST:
        keep = max(_SHORTEST, keep * 9 // 10)
        shorter = message | {"content": text[:keep] + _LEFT_OUT.format(len(text) - keep)}
        if estimate_message(shorter) <= tokens - excess or keep == _SHORTEST:
            return shorter
    return message
