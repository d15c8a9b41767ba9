"""`POST /mcp`. The SDK streams its replies as an ASGI application, so this stands before Django's views."""

import asyncio
import io
import json
from importlib import import_module
from typing import Any

from channels.db import database_sync_to_async
from channels.middleware import BaseMiddleware
from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest

from designer.accounts.tokens import user_for_token
from designer.api.mcp import PATH
from runs.mcp.caller import Caller


class McpMiddleware(BaseMiddleware):
    """It keeps no session, so any web process can answer, and the token is checked on every request."""

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["path"].rstrip("/") != PATH:
            return await self.inner(scope, receive, send)  # type: ignore[no-any-return]
        request = ASGIRequest(scope, io.BytesIO())
        try:
            own = request.build_absolute_uri("/").rstrip("/")
        except DisallowedHost:
            return await _refuse(send, 400, "This is not Branchline's address. Set BRANCHLINE_PUBLIC_URL.")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        user = await database_sync_to_async(user_for_token, thread_sensitive=False)(token)
        if scheme.lower() != "bearer" or not user:
            message = "Send one of your API tokens, as “Authorization: Bearer TOKEN”."
            return await _refuse(send, 401, message, (b"www-authenticate", b"Bearer"))
        if request.method != "POST":
            return await _refuse(send, 405, "Send MCP messages by POST.", (b"allow", b"POST"))
        await _serve(Caller(user, settings.PUBLIC_URL or own), scope, receive, send)


async def _serve(caller: Caller, scope: dict[str, Any], receive: Any, send: Any) -> None:
    await asyncio.to_thread(import_module, "runs.mcp.server")  # the SDK takes a second to load
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
    from mcp.server.transport_security import TransportSecuritySettings

    from runs.mcp.server import server_for

    manager = StreamableHTTPSessionManager(
        server_for(caller),
        stateless=True,
        security_settings=TransportSecuritySettings(validate_host=False, allowed_origins=[caller.site]),
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


async def _refuse(send: Any, status: int, message: str, *headers: tuple[bytes, bytes]) -> None:
    start = {"status": status, "headers": [(b"content-type", b"application/json"), *headers]}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": json.dumps({"detail": message}).encode()})
