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

from runs.journal.trace import stored_id
from runs.models import Event, Run

logger = logging.getLogger(__name__)

_LIVE_SECONDS = 0.015
_SETTLED_SECONDS = 0.2
_RESEND_SECONDS = 2
_EVENTS_A_MESSAGE = 1_000
_CURSORS_A_QUERY = 200  # SQLite may allow only 999 values in a statement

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
    news, busy = await asyncio.get_running_loop().run_in_executor(_reader, _read, list(set(ready.values())))
    for follower, cursor in ready.items():
        if (events := news[cursor]) != []:
            follower.resend_at = time.monotonic() + _RESEND_SECONDS
            message = {"type": "run.events", "after": cursor[1], "events": events}
            await get_channel_layer().send(follower.channel, message if events else {"type": "run.deleted"})
    return _LIVE_SECONDS if busy or any(news.values()) or len(ready) < len(_followers) else _SETTLED_SECONDS


def _read(cursors: list[Cursor]) -> tuple[dict[Cursor, list[str] | None], bool]:
    """What follows each cursor, or None where the run is gone; and whether any of the runs is at work.

    In plain SQL, because building these queries with the ORM was a third of all that a busy web process did.
    """
    news: dict[Cursor, list[str] | None] = dict.fromkeys(cursors)
    busy = False
    for start in range(0, len(cursors), _CURSORS_A_QUERY):
        some = cursors[start : start + _CURSORS_A_QUERY]
        runs = _states([run_id for run_id, _ in some])
        busy |= any(status in Run.ACTIVE for _, status in runs.values())
        news |= {(run_id, after): [] for run_id, after in some if run_id in runs}
        news |= _events_after([(run_id, after) for run_id, after in some if run_id in runs and runs[run_id][0] > after])
    return news, busy


def _states(run_ids: list[UUID]) -> dict[UUID, tuple[int, str]]:
    marks = ",".join(["%s"] * len(run_ids))
    with connection.cursor() as cursor:
        sql = f"SELECT id, last_seq, status FROM {Run._meta.db_table} WHERE id IN ({marks})"
        cursor.execute(sql, [*map(stored_id, run_ids)])
        return {UUID(str(run_id)): (last_seq, status) for run_id, last_seq, status in cursor.fetchall()}


def _events_after(cursors: list[Cursor]) -> dict[Cursor, list[str]]:
    if not cursors:
        return {}
    one = f"SELECT %s AS place, * FROM {Event._meta.db_table} WHERE run_id = %s AND seq > %s AND seq <= %s"
    values = [
        value
        for place, (run_id, after) in enumerate(cursors)
        for value in (place, stored_id(run_id), after, after + _EVENTS_A_MESSAGE)
    ]
    found: dict[Cursor, list[str]] = {cursor: [] for cursor in cursors}
    for event in Event.objects.raw(" UNION ALL ".join([one] * len(cursors)) + " ORDER BY seq", values):
        found[cursors[event.place]].append(json.dumps(event.to_json()))  # type: ignore[attr-defined]
    return found


def _disconnect() -> None:
    connection.close()
