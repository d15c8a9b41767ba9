"""One HTTP exchange through the openai library, with its retries off. Every failure comes out as a Fault."""

import json
import ssl
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl

import aiohttp
import httpx2
import openai

from designer.json_text import compact_json
from designer.llm import responses
from designer.llm.completions import StreamedCompletion
from designer.llm.faults import Fault, from_error_value, from_response
from designer.llm.presets import PRESETS
from designer.llm.responses import StreamedResponse
from designer.llm.target import ENVIRONMENT, Target
from designer.llm.types import Json

_LARGEST_EVENT = 32 * 2**20  # a response's last event repeats all of it
_NETWORK_ERRORS = (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError)
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, httpx2.ProxyError)


class Transport:
    def __init__(self, target: Target) -> None:
        self.target = target
        base_url, _, query = target.base_url.partition("?")
        # The library would add the environment's OpenAI account to any connection.
        account = ("OpenAI-Organization", "OpenAI-Project") if target.model.connection != ENVIRONMENT else ()
        omitted: dict[str, Any] = dict.fromkeys(account, openai.omit)
        self._api = openai.AsyncOpenAI(
            api_key=target.key or "none",
            base_url=base_url,
            default_query=dict(parse_qsl(query)),
            default_headers=omitted,
            max_retries=0,
            # The client detects stalls itself, since it knows about the server's queue.
            timeout=httpx2.Timeout(None, connect=10),
            http_client=openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=1024, keepalive_expiry=4),
                follow_redirects=False,
                trust_env=base_url.startswith("https:") or not target.is_nearby,
                # Plain HTTP needs no certificates, and loading them takes longer than a local request.
                verify=base_url.startswith("https:") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            ),
        )

    async def close(self) -> None:
        await self._api.close()

    async def list_models(self) -> list[str]:
        # Anthropic's list is part of its own API, which takes the key in another header.
        own = {"x-api-key": self.target.key, "anthropic-version": "2023-06-01"}
        headers = own if self.target.preset is PRESETS["anthropic"] else {}
        try:
            response = await self._api.get("/models", cast_to=httpx2.Response, options={"headers": headers})
        except openai.APIStatusError as error:
            raise from_response(self.target, error.status_code, error.response.headers, error.response.text) from None
        except _NETWORK_ERRORS as error:
            raise self._network_fault(error) from None
        try:
            return sorted({entry["id"].removeprefix("models/") for entry in self._read_whole(response)["data"] or ()})
        except (KeyError, TypeError, AttributeError):
            raise Fault("fatal", f"{self.target.model.endpoint} does not list its models.") from None

    async def post(
        self,
        path: str,
        body: Json,
        on_headers: Callable[[Mapping[str, str]], None],
        on_text: Callable[[str], None],
        on_chunk: Callable[[], None],
    ) -> Json:
        stream = bool(body.get("stream"))
        # llama.cpp's server drops a connection after a stream, which would cost the next request a try.
        options: Any = {"headers": {"Connection": "close"}} if stream and self.target.is_nearby else {}
        try:
            # Raw bytes and the raw response skip the library's conversions, which cost more CPU than the call itself.
            response = await self._api.post(
                path, cast_to=httpx2.Response, content=_encode(body), stream=stream, options=options
            )
            on_headers(response.headers)
            if not stream:
                return self._read_whole(response)
            try:
                if "event-stream" in response.headers.get("content-type", ""):
                    reply = StreamedResponse(on_text) if path == responses.PATH else StreamedCompletion(on_text)
                    return await self._read_stream(response, reply, on_chunk)
                await response.aread()
                return self._read_whole(response)
            finally:
                await response.aclose()
        except openai.APIStatusError as error:
            on_headers(error.response.headers)
            raise from_response(self.target, error.status_code, error.response.headers, error.response.text) from None
        except _NETWORK_ERRORS as error:
            raise self._network_fault(error) from None

    def _read_whole(self, response: httpx2.Response) -> Json:
        try:
            value = json.loads(response.content)
        except (ValueError, RecursionError):
            if not response.content.strip() or response.content.lstrip().startswith(b"{"):
                raise self._broken_off() from None
            raise from_response(self.target, 200, response.headers, response.text) from None
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict):
            raise from_response(self.target, 200, response.headers, response.text)
        return self._checked(value)

    async def _read_stream(
        self, response: httpx2.Response, reply: StreamedCompletion | StreamedResponse, on_chunk: Callable[[], None]
    ) -> Json:
        done = False
        async for event in httpx2.EventSource(response, max_event_size=_LARGEST_EVENT):
            if done := event.data.strip() == "[DONE]":
                break
            if not event.data:
                continue
            on_chunk()
            try:
                reply.add(self._checked(json.loads(event.data)))
            except (ValueError, AttributeError, TypeError, KeyError):
                raise self._broken_off() from None
        if not (done or reply.is_whole):
            raise self._broken_off()
        return self._checked(reply.whole())

    def _checked(self, value: Json) -> Json:
        if value.get("error"):
            raise from_error_value(self.target, value["error"])
        return value

    def _broken_off(self) -> Fault:
        return Fault("outage", f"The reply from {self.target.model.endpoint} broke off.", lost=True)

    def _network_fault(self, error: BaseException) -> Fault:
        causes = [error]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        place, where = self.target.model.endpoint, self.target.where("OPENAI_BASE_URL")
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
            fix = "Set SSL_CERT_FILE to your organisation’s certificates, or check the address"
            return Fault("fatal", f"The certificate of {place} is not trusted. {fix} {where}.")
        if any(isinstance(cause, _NOT_CONNECTED) for cause in causes):
            fix = f"Check that the server is running, and the address {where}."
            return Fault("unreachable", f"Could not connect to {place}: nothing is listening there. {fix}")
        return Fault("outage", f"The connection to {place} was dropped.", lost=True)


def _encode(body: Json) -> bytes:
    # Half of a surrogate pair can't be sent as UTF-8, and servers refuse it as an escape.
    return compact_json(body).encode(errors="replace")
