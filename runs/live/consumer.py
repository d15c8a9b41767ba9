"""`/ws/runs/ID?after=SEQ`: a run's events as one JSON message each, once and in order."""

import time
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.contrib.auth.models import User

from designer.accounts.sockets import caller_of, refuse
from runs.live.poller import Follower, follow, unfollow
from runs.models import Run

RUN_DELETED = 4404
RECHECK_SECONDS = 5


@database_sync_to_async
def _may_see(user: User | None, run_id: UUID) -> bool:
    return user is not None and Run.objects.visible_to(user).filter(pk=run_id).exists()


class RunConsumer(AsyncWebsocketConsumer):
    """It stays open after the run has settled, since a resume adds more events."""

    follower: Follower

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        run_id = scope["url_route"]["kwargs"]["run_id"]
        after = parse_qs(scope["query_string"].decode("latin-1")).get("after", ["0"])[0]
        if not await _may_see(scope["user"], run_id):
            return await refuse(scope, receive, send, 404)
        if not (after.isdecimal() and len(after) < 19):
            return await refuse(scope, receive, send, 400)
        self.follower, self.checked_at = Follower("", run_id, int(after)), time.monotonic()
        try:
            await super().__call__(scope, receive, send)
        except OSError:  # the client left while it was being sent something
            pass
        finally:
            unfollow(self.follower)

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels closes old database connections before each message, on the thread where all sockets' queries queue.
        await (self.run_events if message["type"] == "run.events" else super().dispatch)(message)

    async def connect(self) -> None:
        await self.accept()
        self.follower.channel = self.channel_name
        follow(self.follower)

    async def run_events(self, message: dict[str, Any]) -> None:
        follower = self.follower
        follower.sending = True
        if time.monotonic() - self.checked_at > RECHECK_SECONDS:  # a token, a session or a share may have ended
            if not await _may_see(await caller_of(self.scope), follower.run_id):
                return await self.run_deleted(message)
            self.checked_at = time.monotonic()
        # A message that was sent again may overlap with what the client already has.
        for text in message["events"][follower.after - message["after"] :]:
            await self.send(text)
            follower.after += 1
        follower.sending, follower.resend_at = False, 0

    async def run_deleted(self, message: dict[str, Any]) -> None:
        unfollow(self.follower)
        await self.close(RUN_DELETED)
