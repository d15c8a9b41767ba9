"""Large files in and out under ASGI, in bounded memory."""

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from channels.middleware import BaseMiddleware
from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import FileResponse, HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from designer import limits

BLOCK_BYTES = 256 * 1024


class StreamingMiddleware(MiddlewareMixin):
    """Under ASGI, Django reads a synchronous stream to its end before it sends a byte. This hands it over in blocks."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if isinstance(request, ASGIRequest) and isinstance(response, StreamingHttpResponse) and not response.is_async:
            if isinstance(response, FileResponse):
                response.block_size = BLOCK_BYTES
            response.streaming_content = _in_blocks(iter(response))
        return response


async def _in_blocks(parts: Iterator[bytes]) -> AsyncIterator[bytes]:
    def gather() -> bytes:
        # Changing threads for each line of a CSV would cost more than writing the line.
        block = bytearray()
        for part in parts:
            block += part
            if len(block) >= BLOCK_BYTES:
                break
        return bytes(block)

    while block := await sync_to_async(gather)():
        yield block


class UploadLimitMiddleware(BaseMiddleware):
    """Django saves a whole body before any view sees it, so an oversized one has to be refused out here."""

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        room = limits.FILE_BYTES.value + settings.DATA_UPLOAD_MAX_MEMORY_SIZE  # the files, and the other fields
        if int(dict(scope["headers"]).get(b"content-length", 0)) > room:
            return await _refuse_upload(scope, send)

        async def counted() -> Any:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room >= 0:
                return message
            await _refuse_upload(scope, send)
            return {"type": "http.disconnect"}

        await self.inner(scope, counted, send)


async def _refuse_upload(scope: dict[str, Any], send: Any) -> None:
    body, kind = str(limits.FILE_BYTES.exceeded("This upload")), b"text/plain; charset=utf-8"
    if scope["path"].startswith("/api/"):
        body, kind = json.dumps({"detail": body}), b"application/json"
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", kind)]})
    await send({"type": "http.response.body", "body": body.encode()})
