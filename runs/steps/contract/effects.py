"""`ctx.effects`: how a step changes the world, once.

    async def deliver(idempotency_key: str) -> Receipt:
        ...  # one try, with no waiting and no retry
        return Receipt("sent", "HTTP 201", {"id": 7})

    receipt = await ctx.effects.send(Effect("POST https://example.com/tickets", request_as_text), deliver)

`send` asks for a tool call's approval, waits at the gate, records the send before and after, and puts its receipt in
the trace. In a trial it calls nothing and gives a `held` receipt, so a runner can be its own `dry_run`. If `deliver`
raises, the send stays unknown: catch what is known not to have left, and give an `unsent` receipt for it.
"""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from designer.definition.values import Value

Status = Literal[
    "sent",  # it was answered, even if with an error. It is never sent again
    "unsent",  # it is known to have had no effect. Another `send` of it tries again
    "unknown",  # it was cut off. The engine lists it in a warning, and only a person has it sent again
    "held",  # the run is a trial
    "rejected",  # by the person who was asked
    "changed",  # an earlier pass sent this row in other words, so it was not sent. `value` is of that send
]


@dataclass(frozen=True)
class Effect:
    """People see both texts, so neither may hold a secret. Together with `files`, they tell sends apart."""

    what: str  # one line
    content: str  # all that is sent
    files: Value = None


@dataclass(frozen=True)
class Receipt:
    status: Status
    message: str = ""
    value: Value = None  # what the runner needs to give the same result again
    refused: bool = False  # it was answered with a plain no, so its row may be sent in other words


Deliver = Callable[[str], Awaitable[Receipt]]
Turn = Callable[[], Awaitable[None]]


class Deferred(Exception):
    """Whether this row was sent before can be told only after all the others. `for_each_row` sees to it."""


class Effects(Protocol):
    @property
    def held(self) -> bool:
        """Whether the run is a trial, which sends nothing."""

    async def send(self, effect: Effect, deliver: Deliver, turn: Turn | None = None) -> Receipt:
        """Once for each row, or call, or step. Only the same effect may follow, to try an `unsent` one again.

        `turn` is awaited only if it is really to be sent, and before it is recorded: pace the calls there.
        """

    def reading(self) -> AbstractAsyncContextManager[None]:
        """Around a call that changes nothing, so that none starts after Stop."""

    def end_deferring(self) -> None:
        """Every row that was not deferred has been through `send`."""
