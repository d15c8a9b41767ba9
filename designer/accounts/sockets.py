"""Who may open a websocket: the holder of a token, or a signed-in browser on one of our own pages."""

from typing import Any

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.middleware import BaseMiddleware
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.http.request import split_domain_port, validate_host

from designer.accounts.tokens import user_for_token


class SocketSignInMiddleware(BaseMiddleware):
    """Puts the user in `scope["user"]`, or refuses the handshake. It needs the session in the scope."""

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = _headers(scope)
        if "origin" in headers and not _is_our_page(headers["origin"], headers.get("host", "")):
            return await refuse(scope, receive, send, 403)
        if not (user := await caller_of(scope)):
            return await refuse(scope, receive, send, 401)
        await self.inner(scope | {"user": user}, receive, send)


async def caller_of(scope: dict[str, Any]) -> User | None:
    """Read afresh each time, so that an open socket can ask whether its token or session still counts."""
    scheme, _, token = _headers(scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        user = await database_sync_to_async(user_for_token)(token)
    else:
        user = await get_user({"session": SessionStore(scope["session"].session_key)})
    return user if user and user.is_authenticated else None


def _headers(scope: dict[str, Any]) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


def _is_our_page(origin: str, host: str) -> bool:
    """The port counts: a browser sends our cookie from any other program's page on localhost."""
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    same = origin.lower() in (f"http://{host.lower()}", f"https://{host.lower()}")
    return same and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)


async def refuse(scope: dict[str, Any], receive: Any, send: Any, status: int = 404) -> None:
    """Answer the handshake with an HTTP status, where the server can."""
    await receive()
    if "websocket.http.response" in scope.get("extensions", {}):
        await send({"type": "websocket.http.response.start", "status": status, "headers": []})
        await send({"type": "websocket.http.response.body", "body": b""})
    else:
        await send({"type": "websocket.close"})
