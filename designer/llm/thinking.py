"""How each provider is told how much to think."""

from typing import Literal

from designer.llm.types import Json, Thinking

Steering = Literal["effort", "openrouter", "anthropic", "template"]

# Thinking counts against the reply's cap, so the cap gets this much more.
ROOM: dict[Thinking | None, int] = {"off": 0, "low": 4_000, None: 8_000, "high": 16_000}
FIELDS = ("reasoning_effort", "reasoning", "thinking", "output_config", "chat_template_kwargs")


def _effort(*levels: str) -> tuple[Json, ...]:
    return tuple({"reasoning_effort": level} for level in levels)


def _openrouter(*levels: str) -> tuple[Json, ...]:
    return tuple({"reasoning": {"effort": level}} for level in levels)


def _adaptive(level: str) -> Json:
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}


def _budget(tokens: int) -> Json:
    return {"thinking": {"type": "enabled", "budget_tokens": tokens}}


def _template(enabled: bool) -> tuple[Json, ...]:
    return ({"chat_template_kwargs": {"enable_thinking": enabled}},)


# The fields to add to a request, best first. If one is rejected the next is tried, and finally none.
# Only the first way of saying "off" really turns thinking off.
WAYS: dict[Steering, dict[Thinking, tuple[Json, ...]]] = {
    "effort": {"off": _effort("none", "minimal", "low"), "low": _effort("low"), "high": _effort("high")},
    "openrouter": {"off": _openrouter("none", "low"), "low": _openrouter("low"), "high": _openrouter("high")},
    "anthropic": {
        "off": ({"thinking": {"type": "disabled"}}, _adaptive("low")),
        "low": (_adaptive("low"), _budget(2_000)),
        "high": (_adaptive("high"), _budget(12_000)),
    },
    "template": {"off": _template(False), "low": _template(True), "high": _template(True)},
}
