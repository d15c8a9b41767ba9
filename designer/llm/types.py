"""What callers hand to a model, and what they get back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from designer.errors import UserError
from designer.llm.price_list import Listing

Json = dict[str, Any]
Thinking = Literal["off", "low", "high"]
NO_LIMIT = 10**9  # for `grow_to`: as far as the model allows


@dataclass(frozen=True)
class Model:
    """All that code outside this package may know about a model. It holds no key."""

    connection: str
    endpoint: str  # stable across restarts, so it can be part of a cache key
    name: str
    context_tokens: int = 16_000
    max_output_tokens: int = 4_096
    slots: int | None = None  # how many requests the server works on at once, where that is known
    small: bool = False  # best asked one simple thing at a time
    notice: str = ""  # shown on every run that uses it
    prices: tuple[float, float] | None = None  # per million prompt and completion tokens
    listing: Listing | None = None  # where the prices come from, unless the user set them
    sees: bool = False  # takes pictures
    knows_context: bool = True  # else `context_tokens` is only a cautious figure
    knows_output_limit: bool = False  # else `max_output_tokens` is only a cautious figure to plan with
    provider: str = "other"  # the name of its preset, or "local"

    def longest_reply(self, prompt_tokens: int) -> int:
        left = self.context_tokens - prompt_tokens * 23 // 20  # the prompt's size is an estimate
        return min(left, self.max_output_tokens) if self.knows_output_limit else left

    def cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """An estimate for tokens that are spread over many requests."""
        if self.prices is None:
            return None
        return (prompt_tokens * self.prices[0] + completion_tokens * self.prices[1]) / 1_000_000

    def cost_of(self, reply: "Reply | None") -> float | None:
        """The cost of one request, with the rates for cached tokens and long prompts."""
        if reply is None:
            return self.cost(0, 0)
        tokens = reply.prompt_tokens, reply.completion_tokens
        if self.listing:
            return self.listing.cost(*tokens, reply.cache_read_tokens, reply.cache_write_tokens)
        return self.cost(*tokens)

    def highest_cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        """The most that one request can cost. Writing a prompt to the provider's cache can exceed the plain rate."""
        if self.listing:
            return self.listing.cost(prompt_tokens, completion_tokens, 0, prompt_tokens)
        return self.cost(prompt_tokens, completion_tokens)


def strict_object(properties: Json) -> Json:
    """The schema of an object that has all of these properties, and no others."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class Request:
    messages: list[Json]
    schema: Json | None = None  # a strict JSON Schema for the reply
    tools: tuple[Tool, ...] = ()
    max_tokens: int | None = None  # None is the model's own limit
    stream: bool = False
    must_call: bool = False  # the reply has to be a tool call, where the endpoint can enforce that
    unseen_tokens: int = 0  # what the endpoint may add to the prompt and charge for, such as the pages that it searches
    grow_to: int | None = None  # a reply truncated by `max_tokens` is retried with a larger cap, up to this
    thinking: Thinking | None = None  # None leaves it to the model


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them: perhaps not JSON at all


@dataclass(frozen=True)
class Reply:
    text: str  # without any <think> block
    message: Json  # as received, to be sent back in the next turn
    finish: Literal["stop", "length", "refusal"] = "stop"
    tool_calls: tuple[ToolCall, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0
    cache_read_tokens: int = 0  # both are part of `prompt_tokens`
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class SearchHit:
    title: str
    url: str
    text: str


class ModelError(UserError):
    """No request to this model can work until something is changed: a bad key, no quota, nothing listening."""


class RequestFailed(UserError):
    """This request can't be answered, though another may be."""

    def __init__(self, message: str, kind: Literal["too_long", "filtered", "unavailable"]) -> None:
        super().__init__(message)
        self.kind = kind


class PicturesRefused(RequestFailed):
    """The endpoint takes no pictures, or not these."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unavailable")


@dataclass(frozen=True)
class Attempt:
    """One exchange with the endpoint, whether or not it went well."""

    request: Request
    sent: list[Json] = field(default_factory=list)  # the messages as they went out, after any adapting
    reply: Reply | None = None
    error: str = ""
    seconds: float = 0
    lost: bool = False  # it stalled or its connection broke, so the endpoint may have answered it and bill for that


class Observer:
    """Follows one `ask`. Every `before_send` that returns is followed by exactly one `on_attempt`."""

    async def before_send(self, request: Request) -> None:
        """Called after pacing, just before each attempt. Raising prevents it."""

    def on_attempt(self, attempt: Attempt) -> None:
        """Called after each attempt, also one that was cancelled."""

    def on_wait(self, seconds: float, reason: str) -> None:
        """Called before waiting to try again."""

    def on_text(self, text: str) -> None:
        """Called with each piece of a streamed reply."""

    def on_status(self, message: str, done: int | None = None, total: int | None = None) -> None:
        """Called while a model is being downloaded or started; the numbers are bytes."""
