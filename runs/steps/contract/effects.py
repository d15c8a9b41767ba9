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
    "sent",  # it got a reply, even an error, and is never sent again
    "unsent",  # it certainly had no effect, so another `send` retries it
    "unknown",  # it was cut off. The engine warns of it, and only a person can have it sent again
    "held",  # the run is a trial
    "rejected",  # by the person who was asked
    "changed",  # not sent, because an earlier pass sent this row with other content. `value` is from that send
]


@dataclass(frozen=True)
class Effect:
    """People see both texts, so neither may hold a secret. Together with `files`, they identify the send."""

    what: str  # one line
    content: str  # all that is sent
    files: Value = None


@dataclass(frozen=True)
class Receipt:
    status: Status
    message: str = ""
    value: Value = None  # what the runner needs to give the same result again
    refused: bool = False  # it was clearly rejected, so its row may be sent again with other content


Deliver = Callable[[str], Awaitable[Receipt]]
Turn = Callable[[], Awaitable[None]]


class Deferred(Exception):
    """Defers a row: only after all other rows is it known whether it was sent before. `for_each_row` handles this."""


class Effects(Protocol):
    @property
    def held(self) -> bool:
        """Whether the run is a trial, which sends nothing."""

    async def send(self, effect: Effect, deliver: Deliver, turn: Turn | None = None) -> Receipt:
        """Call it once per row, tool call or step. Call it again only to retry the same effect after `unsent`.

        `turn` is awaited only if the effect will really be sent, and before it is recorded, so do rate limiting there.
        """

    def reading(self) -> AbstractAsyncContextManager[None]:
        """Wrap a read-only call in this, so that none starts after Stop."""

    def end_deferring(self) -> None:
        """Signals that every row that was not deferred has been through `send`."""
