"""The answer to one message as it takes shape. Another thread may read it, and stop it, at any moment."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Literal

from designer.fields import storable
from designer.llm.types import Attempt, Model, Observer, Request
from designer.models.agents import AgentJson

Kind = Literal["text", "edit", "refused", "problem", "note"]

_under_way: set[int] = set()


@contextmanager
def awaited() -> Iterator[None]:
    """Around an answer that is being paid for, so that a shutdown waits for it."""
    _under_way.add(threading.get_ident())
    try:
        yield
    finally:
        _under_way.discard(threading.get_ident())


def answers_under_way() -> int:
    return len(_under_way)


@dataclass
class Work(Observer):
    document: AgentJson  # replaced by each edit, never changed in place
    model: Model | None = None
    log: list[tuple[Kind, str]] = field(default_factory=list)
    typing: str = ""
    activity: str = "Thinking…"
    error: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    stop: threading.Event = field(default_factory=threading.Event)
    heard_at: float = field(default_factory=monotonic)
    last_fault: str = ""
    _spent: float = 0

    @property
    def reply(self) -> str:
        said = [words for kind, words in (self.log[-1:] if self.error else self.log) if kind == "text"]
        return "\n\n".join([*said[-1:], self.error]).strip()

    @property
    def cost(self) -> float | None:
        return self._spent if self.model and self.model.prices else None

    def add(self, kind: Kind, words: str) -> None:
        self.typing = ""
        if words.strip():
            self.log.append((kind, storable(words.strip())))

    def note(self, words: str) -> None:
        if ("note", words) not in self.log:
            self.add("note", words)

    async def before_send(self, request: Request) -> None:
        self.typing = ""  # a failed attempt's half sentence

    def on_text(self, text: str) -> None:
        self.typing += storable(text)
        self.heard_at = monotonic()

    def on_attempt(self, attempt: Attempt) -> None:
        if reply := attempt.reply:
            self.prompt_tokens += reply.prompt_tokens
            self.completion_tokens += reply.completion_tokens
            self._spent += (self.model and self.model.cost_of(reply)) or 0
            self.heard_at, self.last_fault = monotonic(), ""

    def on_wait(self, seconds: float, reason: str) -> None:
        self.last_fault = storable(reason)
        self.activity = f"{self.last_fault} Trying again…"

    def on_status(self, message: str, done: int | None = None, total: int | None = None) -> None:
        self.activity = message
        self.heard_at = monotonic()
