"""One task a web process watches the events table, and hands new events to that process's sockets.

A socket is sent its next events only once it has passed on the last ones. So nothing piles up behind a slow client,
a full channel drops nothing, and web processes that share a channel layer never hear from each other's pollers.
"""

import asyncio
import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from uuid import UUID

from channels.layers import get_channel_layer
from django.db import connection

from runs.models import Event, Run

logger = logging.getLogger(__name__)

_LIVE_SECONDS = 0.03
_SETTLED_SECONDS = 0.2
_RESEND_SECONDS = 2
_EVENTS_A_MESSAGE = 1_000

Cursor = tuple[UUID, int]


@dataclass(eq=False)
class Follower:
    channel: str
    run_id: UUID
    after: int  # the last event that its client was sent
    resend_at: float = 0  # set while a message is on its way, in case the channel layer loses it
    sending: bool = False

    @property
    def is_ready(self) -> bool:
        return not self.sending and self.resend_at < time.monotonic()


_followers: set[Follower] = set()
_task: asyncio.Task[None] | None = None
# A thread of its own keeps one connection open, and never queues behind a page.
_reader = ThreadPoolExecutor(1, "events")


def follow(follower: Follower) -> None:
    global _task
    _followers.add(follower)
    if _task is None or _task.done():
        _task = asyncio.create_task(_keep_polling())
        _task.add_done_callback(lambda _: _reader.submit(_disconnect))


def unfollow(follower: Follower) -> None:
    _followers.discard(follower)


async def _keep_polling() -> None:
    while _followers:
        try:
            pause = await _poll()
        except Exception as error:
            logger.warning("New events could not be passed on, and will be tried again: %s", error)
            _reader.submit(_disconnect)
            pause = 1
        await asyncio.sleep(pause)


async def _poll() -> float:
    """Returns how long to wait before the next time."""
    ready = {follower: (follower.run_id, follower.after) for follower in _followers if follower.is_ready}
    news, busy = await asyncio.get_running_loop().run_in_executor(_reader, _read, set(ready.values()))
    for follower, cursor in ready.items():
        if (events := news[cursor]) != []:
            follower.resend_at = time.monotonic() + _RESEND_SECONDS
            message = {"type": "run.events", "after": cursor[1], "events": events}
            await get_channel_layer().send(follower.channel, message if events else {"type": "run.deleted"})
    return _LIVE_SECONDS if busy or any(news.values()) or len(ready) < len(_followers) else _SETTLED_SECONDS


def _read(cursors: set[Cursor]) -> tuple[dict[Cursor, list[str] | None], bool]:
    """What follows each cursor, or None where the run is gone; and whether any of the runs is at work."""
    runs = list(Run.objects.filter(pk__in={run_id for run_id, _ in cursors}).values_list("pk", "last_seq", "status"))
    last_seqs = {run_id: last_seq for run_id, last_seq, _ in runs}
    news: dict[Cursor, list[str] | None] = dict.fromkeys(cursors)
    for run_id, after in cursors:
        if run_id in last_seqs:
            news[run_id, after] = _events_after(run_id, after) if last_seqs[run_id] > after else []
    return news, any(status in Run.ACTIVE for *_, status in runs)


def _events_after(run_id: UUID, after: int) -> list[str]:
    events = Event.objects.filter(run_id=run_id, seq__gt=after).order_by("seq")[:_EVENTS_A_MESSAGE]
    return [json.dumps(event.to_json()) for event in events]


def _disconnect() -> None:
    connection.close()
