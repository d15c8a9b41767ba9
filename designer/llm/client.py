"""Sends requests to a model, with rate limiting and retries, and reports each attempt to an observer."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

from designer.llm import pictures, responses, schema_tools
from designer.llm.caps import Cap, cut_by
from designer.llm.completions import has_thought, read_reply, tokens_kept
from designer.llm.dialects import Dialect, write_body
from designer.llm.exchange import LEAST_PATIENCE, Exchange
from designer.llm.faults import Fault, from_error_value
from designer.llm.habits import habits_of
from designer.llm.pacing import Demand, Ticket, pacer_for
from designer.llm.retries import Health, Retries
from designer.llm.search import PAGE_TOKENS, SEARCH_REPLY_TOKENS, SearXNG, read_search, require_search, search_body
from designer.llm.target import Target, number_from_environment, searxng_url
from designer.llm.tokens import estimate_request, estimate_tokens
from designer.llm.types import Attempt, Json, ModelError, Observer, PicturesRefused, Reply, Request, SearchHit
from designer.wording import counted

if TYPE_CHECKING:
    from designer.llm.embeddings.vectors import Floats
    from designer.llm.local.server import LocalServer

T = TypeVar("T")

_SILENT = Observer()


@asynccontextmanager
async def connect(target: Target, observer: Observer | None = None) -> AsyncIterator["Client"]:
    """A client for one run. The local model is downloaded and started first."""
    async with AsyncExitStack() as stack:
        # Importing the openai library takes a second or two, which must not block the event loop.
        await asyncio.to_thread(importlib.import_module, "designer.llm.transport")
        local = None
        if target.is_local:
            from designer.llm.local.server import LocalServer

            local = LocalServer(target)
            stack.callback(local.release)
            target = await local.start(observer or _SILENT)
        yield Client(target, local, stack)


class Client:
    def __init__(self, target: Target, local: "LocalServer | None", stack: AsyncExitStack) -> None:
        self.model = target.model
        self._local, self._stack = local, stack
        self._open(target)
        self._pacer, self._habits = pacer_for(target), habits_of(target)
        self._queue, self._sent = asyncio.Lock(), 0
        self._health, self._search_health = Health(), Health()
        self._failure: str | None = None
        self._timeout = number_from_environment("BRANCHLINE_REQUEST_TIMEOUT")
        self._searxng = SearXNG(searxng_url()) if searxng_url() else None
        if self._searxng:
            stack.push_async_callback(self._searxng.close)

    async def ask(self, request: Request, observer: Observer | None = None) -> Reply:
        """Safe to call concurrently. A truncated, refused or empty reply is returned for the caller to judge."""
        observer = observer or _SILENT
        cap = Cap(request, self.model, estimate_request(request))
        return await self._persist(partial(self._complete, request, cap, observer), observer, self._health)

    async def search(self, query: str, observer: Observer | None = None) -> list[SearchHit]:
        observer = observer or _SILENT
        require_search(self._target)
        if searxng := self._searxng:
            return await self._persist(lambda _: searxng.search(query), observer, self._search_health)
        return await self._persist(partial(self._search_by_model, query, observer), observer, self._health)

    async def embed(self, texts: list[str], observer: Observer) -> "Floats":
        return await self._persist(partial(self._embed, texts, observer), observer, self._health)

    async def list_models(self) -> list[str]:
        """The model names that the endpoint offers. There is no retry: a failure raises a Fault."""
        return await self._transport.list_models()

    @property
    def dialect(self) -> Dialect:
        """The request format, as learnt from the endpoint so far."""
        return self._habits.dialect

    def seconds_for(self, requests: int, tokens: int, seconds_each: float) -> float:
        """How long this many requests, with this many tokens in all, would take at the rate limits known so far."""
        return self._pacer.seconds_for(requests, tokens, seconds_each)

    async def token_rate(self) -> float | None:
        """Wait until the queued requests are sent. Returns the tokens-per-second limit, if that limit delayed them."""
        async with self._queue:
            return self._pacer.token_rate()

    async def _persist(self, attempt: Callable[[Retries], Awaitable[T]], observer: Observer, health: Health) -> T:
        retries = Retries(health)
        while True:
            try:
                result = await attempt(retries)
            except _Adapted:
                continue
            except Fault as caught:
                fault = caught
            else:
                health.answered()
                return result
            try:
                wait = retries.wait_after(fault)
            except ModelError as error:
                self._failure = str(error)  # the queued requests then fail without being sent
                raise
            observer.on_wait(wait, str(fault))
            await asyncio.sleep(wait)
            if self._local and fault.kind in ("unreachable", "outage"):
                target = await self._local.start(observer)
                if target != self._target:  # it had died, and is back at another port
                    self._open(target)

    async def _complete(self, request: Request, cap: Cap, observer: Observer, retries: Retries) -> Reply:
        estimate = estimate_request(request)

        def sized() -> Request:
            dialect = self._habits.dialect
            return replace(request, max_tokens=cap.size(dialect.thinking_room(request)) if dialect.cap else None)

        async with self._attempt(sized, estimate, observer, retries) as exchange:
            dialect, size = exchange.dialect, exchange.request.max_tokens or 0
            body = write_body(request, self.model, dialect, None if cap.left_to_server else size)
            exchange.sent = [*map(pictures.in_words, body["messages"])]
            try:
                completion = await self._post(exchange, body, by_responses=dialect.uses_responses(request))
            except Fault as fault:
                self._adapt_to(fault, exchange, body, cap)
                raise
            reply = exchange.reply = self._read(completion, estimate, exchange.seconds)
            if kept := tokens_kept(completion, exchange.sent):
                raise Fault(
                    "too_long",
                    f"The server cut the prompt: it read {kept:,} of about {estimate:,} tokens. Raise its context "
                    "length (for Ollama, OLLAMA_CONTEXT_LENGTH), or give the true context size "
                    f"{self._target.where('BRANCHLINE_CONTEXT_TOKENS')}.",
                )
            self._habits.learn_from_reply(body, reply)
            if thought := has_thought(completion, reply):
                self._habits.learn_thinking(dialect, request)
            if size and (cut_by(size, reply) or (thought and reply.finish == "length")):
                self._make_room(cap, size, reply, thought=thought)
            if dialect.emulates_tools(request):
                reply = exchange.reply = schema_tools.read_choice(reply)
            if request.stream and reply.text and not exchange.streamed:
                observer.on_text(reply.text)
            return reply

    async def _post(self, exchange: Exchange, body: Json, *, by_responses: bool) -> Json:
        if not by_responses:
            return await exchange.post("/chat/completions", body)
        response = await exchange.post(responses.PATH, responses.request_from(body))
        try:
            return responses.completion_from(response)
        except (KeyError, TypeError, AttributeError):
            raise Fault("no_route", f"{self.model.endpoint} does not answer as the Responses API does.") from None

    def _adapt_to(self, fault: Fault, exchange: Exchange, body: Json, cap: Cap) -> None:
        """Raises if the fault needs special handling instead of the usual retry."""
        request, dialect, size = exchange.request, exchange.dialect, exchange.request.max_tokens
        if _refuses_pictures(request, fault):
            raise PicturesRefused(f"{self.model.name} did not take the pictures. {fault}") from None
        if size and fault.kind == "cap_too_small":
            self._habits.learn_thinking(dialect, request)
            if not cap.grow(size, for_thinking=True):
                raise cap.lowered_by or self._only_thought(size)
            raise _Adapted(f"{fault} Asking again with more room.") from None
        if size and (fault.kind == "cap_too_large" or fault.excess) and cap.lower(size, fault):
            raise _Adapted(f"{fault} Asking for a shorter reply.") from None
        if self._habits.learn_from_fault(dialect, body, fault):
            raise _Adapted(f"{fault} Asking in another way.") from None
        if dialect.uses_responses(request) and fault.kind in ("no_route", "refused"):
            self._habits.do_without_responses()
            raise _Adapted(f"{fault} Asking through chat completions.") from None

    def _make_room(self, cap: Cap, size: int, reply: Reply, *, thought: bool) -> None:
        """Handle a reply that the cap truncated. Returns only if it can't be retried, so the caller must accept it."""
        if cap.grow(size, for_thinking=thought):
            cause = "The model spent its reply on thinking" if thought else "The reply was cut off"
            raise _Adapted(f"{cause}. Asking again with more room.")
        if cap.lowered_by and cap.lowered_by.kind == "fatal":
            raise cap.lowered_by
        if thought and not (reply.text or reply.tool_calls):
            raise self._only_thought(size)

    def _only_thought(self, size: int) -> Fault:
        return Fault(
            "cap_too_small",
            f"{self.model.name} spent all {size:,} tokens of its reply on thinking, and wrote no answer. Lower the "
            "step’s Thinking, choose a model that can stop thinking, or give it a larger context "
            f"{self._target.where('BRANCHLINE_CONTEXT_TOKENS')}.",
        )

    async def _search_by_model(self, query: str, observer: Observer, retries: Retries) -> list[SearchHit]:
        cap = min(SEARCH_REPLY_TOKENS, self.model.longest_reply(0))
        request = Request([{"role": "user", "content": query}], max_tokens=cap, unseen_tokens=PAGE_TOKENS)
        async with self._attempt(lambda: request, estimate_request(request), observer, retries) as exchange:
            exchange.sent = request.messages
            try:
                body = search_body(self.model.name, query, cap, exchange.dialect)
                response = await exchange.post(responses.PATH, body)
                exchange.reply, hits = read_search(response, query, exchange.seconds)
            except (KeyError, TypeError, AttributeError):
                raise Fault("error", f"The search results from {self.model.endpoint} could not be read.") from None
            except Fault as fault:
                if fault.kind != "refused":
                    raise
                fix = "Choose a model that can search the web, or set BRANCHLINE_SEARCH_URL to a SearXNG instance."
                raise Fault("fatal", f"{fault} {fix}") from None
            return hits

    async def _embed(self, texts: list[str], observer: Observer, retries: Retries) -> "Floats":
        from designer.llm.embeddings.replies import about_embeddings, read_vectors, tokens_billed

        # The trace gets no texts: it would show whole documents to people who may see only what was found in them.
        estimate = sum(map(estimate_tokens, texts))
        summary = [{"role": "user", "content": f"Embed {counted(len(texts), 'text')}."}]
        request = Request(summary, max_tokens=1, unseen_tokens=estimate)
        async with self._attempt(lambda: request, estimate, observer, retries) as exchange:
            body = {"model": self.model.name, "input": texts, "encoding_format": "base64"}
            try:
                response = await exchange.post("/embeddings", body)
            except Fault as fault:
                raise about_embeddings(fault, self.model) from None
            said = "Vectors that could not be used."
            try:
                vectors = read_vectors(response, len(texts), self.model.endpoint)
                said = f"{counted(len(texts), 'vector')} of {vectors.shape[1]:,} numbers."
                return vectors
            finally:  # billed either way
                message, tokens = {"role": "assistant", "content": said}, tokens_billed(response, estimate)
                exchange.reply = Reply(said, message, prompt_tokens=tokens, seconds=exchange.seconds)

    @asynccontextmanager
    async def _attempt(
        self, sized: Callable[[], Request], estimate: int, observer: Observer, retries: Retries
    ) -> AsyncIterator[Exchange]:
        """Notifies the observer and frees the concurrency slot, however the attempt ends."""
        ticket, request, dialect = await self._wait_for_turn(sized, estimate, observer)
        try:
            patience = self._patience(request, retries.stalls)
            exchange = Exchange(request, dialect, self._transport, self._pacer, ticket, observer, patience)
            error, lost = "", False
            try:
                yield exchange
            except BaseException as caught:
                error = "Cancelled." if isinstance(caught, asyncio.CancelledError) else str(caught) or repr(caught)
                lost = isinstance(caught, Fault) and caught.lost
                if isinstance(caught, Fault) and caught.kind == "rate_limit":
                    self._pacer.rate_limited(ticket, caught.wait or 0.5)
                raise
            finally:
                if reply := exchange.reply:
                    self._pacer.answered(ticket, reply.prompt_tokens, reply.completion_tokens)
                observer.on_attempt(Attempt(request, exchange.sent, reply, error, exchange.seconds, lost))
        finally:
            self._pacer.release(ticket)

    async def _wait_for_turn(
        self, sized: Callable[[], Request], estimate: int, observer: Observer
    ) -> tuple[Ticket, Request, Dialect]:
        """The request is sized again after the wait, since other requests may have revealed new limits meanwhile."""
        # One at a time, so that a run whose observer blocks its requests takes only one slot from the other runs.
        async with self._queue:
            self._raise_failure()
            request = sized()
            reserved = (request.max_tokens or 0) if self._target.preset.reserves_reply else 0
            form = (request.schema is not None, bool(request.tools), bool(request.max_tokens), request.stream)
            ticket = await self._pacer.admit(Demand(estimate, reserved, (*form, request.thinking), self._sent))
            self._sent += 1
            try:
                self._raise_failure()
                request, dialect = sized(), self._habits.dialect
                await observer.before_send(request)
            except BaseException:
                self._pacer.release(ticket)
                raise
        ticket.sent_at = monotonic()
        return ticket, request, dialect

    def _read(self, completion: Json, estimate: int, seconds: float) -> Reply:
        try:
            if error := completion["choices"][0].get("error"):
                raise from_error_value(self._target, error)
            return read_reply(completion, estimate, seconds)
        except (LookupError, TypeError, AttributeError):
            if "choices" in completion or self._health.answered_at:
                raise Fault("error", f"The reply from {self.model.endpoint} holds no message.") from None
            fix = f"Check the address {self._target.where('OPENAI_BASE_URL')}: it usually ends in /v1."
            raise Fault("fatal", f"{self.model.endpoint} does not answer as a model does. {fix}") from None

    def _patience(self, request: Request, stalls: int) -> tuple[float, float]:
        if fixed := self._timeout or self._target.preset.patience:
            return fixed, fixed
        most = 900 if self._target.is_nearby else 120 + (request.max_tokens or 2_000) / 20
        return (2 * most, 2 * most) if stalls else (LEAST_PATIENCE, most)

    def _open(self, target: Target) -> None:
        from designer.llm.transport import Transport

        self._target, self._transport = target, Transport(target)
        self._stack.push_async_callback(self._transport.close)

    def _raise_failure(self) -> None:
        if self._failure:
            raise ModelError(self._failure)


def _refuses_pictures(request: Request, fault: Fault) -> bool:
    blamed = fault.kind in ("refused", "error") and pictures.REFUSAL.search(fault.said)
    return bool(blamed) and any(map(pictures.pictures_in, request.messages))


class _Adapted(Exception):
    """The attempt failed, and an adapted request is ready to be tried."""
