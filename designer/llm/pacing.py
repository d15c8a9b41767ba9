"""Rate limiting: decides when each request may be sent. All of a process's runs on one model share a pacer."""

import asyncio
import hashlib
import math
import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import NamedTuple

from designer.llm.peers import CHECK_EVERY, find_peers
from designer.llm.semaphore import SharedSemaphore
from designer.llm.target import Limits, Target

FIRST_WINDOW, SMALLEST_WINDOW, LARGEST_WINDOW = 64, 4, 128
FIRST_FEW = 3  # of a client's requests, which go ahead of other clients' later ones
HEAD_START = 0.25  # rejections return quickly, so the first request discovers them for all the others
QUEUED_SECONDS = 5  # a reply quicker than this is never taken as a sign of a queue


@dataclass
class Bucket:
    """A token bucket: a per-minute allowance that refills steadily."""

    per_minute: float
    capacity: float
    level: float
    filled_at: float

    def refill(self, now: float, share: float) -> None:
        self.level = min(self.capacity * share, self.level + (now - self.filled_at) * self.per_minute * share / 60)
        self.filled_at = now

    def wait_for(self, cost: float, now: float, share: float) -> float:
        self.refill(now, share)
        return (min(cost, self.capacity * share) - self.level) * 60 / (self.per_minute * share)


class Demand(NamedTuple):
    prompt_tokens: int
    reserved_tokens: int = 0  # counted against the limit, however short the exchange turns out
    form: Hashable = None  # requests of the same form are all accepted or all rejected
    sent_before: int = 0  # by the same client

    @property
    def kind(self) -> Hashable:
        return self.form, self.prompt_tokens.bit_length()


@dataclass(eq=False)
class Ticket:
    """Leave to send one request."""

    demand: Demand
    cost: dict[str, int]
    spent: dict[str, int]  # by this and every earlier request
    sent_at: float
    over_known_limit: bool = False
    on_our_count: bool = False  # deducted from a learnt limit at our estimate, and corrected when the reply arrives


class Pacer:
    def __init__(self, name: str) -> None:
        self.last_answer = (0.0, 0.0)  # when the latest answered request was sent, and when its reply arrived
        self._lock = threading.Lock()
        self._turn, self._slots = SharedSemaphore(1), SharedSemaphore(FIRST_WINDOW)
        self._long_line = SharedSemaphore(1)
        self._limits, self._most_at_once = Limits(), LARGEST_WINDOW
        self._window = FIRST_WINDOW
        self._set: dict[str, Bucket] = {}
        self._learnt: dict[str, Bucket] = {}
        self._spent = {"requests": 0, "tokens": 0}
        self._reply_tokens: float | None = None
        self._prompt_scale = 1.0  # the endpoint's count of prompt tokens, per token that we estimate
        self._short_of_tokens = (0.0, 0.0)  # when the last wait for tokens ended, and the tokens allowed per second
        self._best_pace = math.inf
        self._slowest: dict[Hashable, tuple[int, float]] = {}
        self._scouts: dict[Hashable, Ticket] = {}
        self._accepted: set[Hashable] = set()
        self._heard = False
        self._gap = self._last_sent = self._slowed_at = self._paused_until = 0.0
        self._peers, self._share, self._next_check_in = find_peers(name), 1.0, 0.0

    def configure(self, limits: Limits, slots: int | None) -> None:
        with self._lock:
            if limits != self._limits:
                now = monotonic()
                rates = {"requests": limits.requests_per_minute, "tokens": limits.tokens_per_minute}
                self._set = {unit: Bucket(rate, rate / 60, rate / 60, now) for unit, rate in rates.items() if rate}
            self._limits, self._most_at_once = limits, slots or LARGEST_WINDOW
            self._resize(self._window)

    async def admit(self, demand: Demand) -> Ticket:
        """Wait for permission to send. Each client queues one request at a time, so clients take turns.

        Those that have sent many line up for one shared place, so a small run doesn't wait for each of the big ones.
        """
        if demand.sent_before < FIRST_FEW:
            return await self._admit_in_turn(demand)
        await self._long_line.enter()
        try:
            return await self._admit_in_turn(demand)
        finally:
            self._long_line.leave()

    async def _admit_in_turn(self, demand: Demand) -> Ticket:
        await self._turn.enter()
        try:
            await self._slots.enter()
            try:
                while True:
                    await self._check_in()
                    outcome = self._take(demand)
                    if isinstance(outcome, Ticket):
                        return outcome
                    await asyncio.sleep(min(outcome, CHECK_EVERY))
            except BaseException:
                self._slots.leave()
                raise
        finally:
            self._turn.leave()

    def release(self, ticket: Ticket) -> None:
        """Must follow every `admit` that returned."""
        with self._lock:
            if self._scouts.get(ticket.demand.form) is ticket:
                del self._scouts[ticket.demand.form]
        self._slots.leave()

    def slowest_like(self, ticket: Ticket) -> float:
        """The longest that a request of the same form and size has taken; infinite until enough have been seen."""
        seen, seconds = self._slowest.get(ticket.demand.kind, (0, 0))
        return seconds if seen >= 10 else math.inf

    def seconds_for(self, requests: int, tokens: int, seconds_each: float) -> float:
        if not requests:
            return 0
        amounts = {"requests": requests, "tokens": tokens}
        with self._lock:
            until_last_leaves = max(
                (math.ceil(requests / self._slots.size) - 1) * seconds_each,
                (requests - 1) * self._gap,
                *(
                    (amounts[unit] / self._share - bucket.capacity) * 60 / bucket.per_minute
                    for unit, bucket in (*self._set.items(), *self._learnt.items())
                ),
            )
        return until_last_leaves + seconds_each

    def token_rate(self) -> float | None:
        until, rate = self._short_of_tokens
        return rate if monotonic() < until + 1 else None

    def read_headers(self, ticket: Ticket, headers: Mapping[str, str]) -> None:
        for unit in ("requests", "tokens"):
            limit = headers.get(f"x-ratelimit-limit-{unit}", "")
            if limit.isdecimal() and int(limit):
                remaining = headers.get(f"x-ratelimit-remaining-{unit}", "")
                with self._lock:
                    self._learn(ticket, unit, int(limit), int(remaining) if remaining.isdecimal() else None)

    def answered(self, ticket: Ticket, prompt_tokens: int, reply_tokens: int) -> None:
        with self._lock:
            now = monotonic()
            self.last_answer = (ticket.sent_at, now)
            self._heard = True
            self._accepted.add(ticket.demand.form)
            self._gap = self._gap * 0.975 if self._gap > 0.002 else 0
            self._reply_tokens = 0.8 * (self._reply_tokens or reply_tokens) + 0.2 * reply_tokens
            if prompt_tokens and ticket.demand.prompt_tokens:
                seen = min(2, max(0.5, prompt_tokens / ticket.demand.prompt_tokens))
                self._prompt_scale = 0.8 * self._prompt_scale + 0.2 * seen
            if bucket := self._set.get("tokens"):
                bucket.level -= prompt_tokens + reply_tokens - ticket.cost["tokens"]
            if ticket.on_our_count and prompt_tokens:
                self._learnt["tokens"].level += max(0, ticket.cost["tokens"] - prompt_tokens - reply_tokens)
            seconds = now - ticket.sent_at
            seen, slowest = self._slowest.get(ticket.demand.kind, (0, 0))
            self._slowest[ticket.demand.kind] = (seen + 1, max(slowest, seconds))
            # Time per token far above the best seen means that requests are waiting in the server's own queue.
            pace = seconds / (20 + reply_tokens + prompt_tokens / 20)
            self._best_pace = min(self._best_pace * 1.002, pace)
            if seconds > QUEUED_SECONDS and pace > 4 * self._best_pace:
                self._resize(max(SMALLEST_WINDOW, self._window - 1))
            elif self._slots.inside >= self._slots.size and self._window < self._most_at_once:
                self._resize(self._window + 1)

    def rate_limited(self, ticket: Ticket, wait: float) -> None:
        with self._lock:
            now = monotonic()
            self._heard = True
            self._paused_until = max(self._paused_until, now + wait)
            # If no header explains the 429, space requests further apart: once for all that were rejected together.
            if not ticket.over_known_limit and ticket.sent_at > self._slowed_at:
                self._gap, self._slowed_at = min(30, max(self._gap * 1.5, wait / 20, 0.005)), now

    def stalled(self) -> None:
        with self._lock:
            self._resize(max(SMALLEST_WINDOW, self._window * 3 // 4))

    def _take(self, demand: Demand) -> Ticket | float:
        """A ticket, or the seconds to wait before asking again."""
        with self._lock:
            now = monotonic()
            if demand.form not in self._accepted and (scout := self._scouts.get(demand.form)):
                if now < scout.sent_at + HEAD_START:
                    return 0.005
                self._accepted.add(demand.form)
            reply_tokens = demand.prompt_tokens / 3 if self._reply_tokens is None else self._reply_tokens
            tokens = int(demand.prompt_tokens * self._prompt_scale + reply_tokens)
            cost = {"requests": 1, "tokens": max(tokens, demand.reserved_tokens)}
            buckets = [*self._set.items(), *self._learnt.items()]
            wait = max(self._paused_until, self._last_sent + self._spacing()) - now
            for unit, bucket in buckets:
                short = bucket.wait_for(cost[unit], now, self._share)
                if unit == "tokens" and short > max(wait, 0):
                    self._short_of_tokens = now + short, bucket.per_minute * self._share / 60
                wait = max(wait, short)
            if wait > 0:
                return wait
            for unit, bucket in buckets:
                bucket.level -= cost[unit]
            self._spent = {unit: spent + cost[unit] for unit, spent in self._spent.items()}
            self._last_sent = now
            ticket = self._scouts[demand.form] = Ticket(demand, cost, self._spent, now)
            ticket.on_our_count = "tokens" in self._learnt and not demand.reserved_tokens
            return ticket

    def _spacing(self) -> float:
        if self._heard:
            return self._gap
        # The limits are still unknown. After a modest burst, leave time for a first 429 to come back and state them.
        return 0.04 if self._spent["tokens"] > 24_000 else 0.005 if self._spent["requests"] > 16 else 0

    def _learn(self, ticket: Ticket, unit: str, limit: int, remaining: int | None) -> None:
        now = monotonic()
        bucket = self._learnt.setdefault(unit, Bucket(limit, limit / 6, 0, now))
        bucket.refill(now, self._share)
        bucket.per_minute = limit
        if remaining is None:
            return
        # Some providers enforce a minute's limit over ten seconds; more is assumed only once it has been seen.
        bucket.capacity = max(limit / 6, min(limit, max(bucket.capacity, remaining)))
        ticket.over_known_limit |= remaining < 2 * ticket.cost[unit]
        # The header was true at some moment between sending and now, which bounds what is left.
        ours, since = remaining * self._share, self._spent[unit] - ticket.spent[unit]
        refilled = (now - ticket.sent_at) * limit * self._share / 60
        bucket.level = min(max(bucket.level, ours - since), ours + max(0, refilled - since))

    def _resize(self, window: int) -> None:
        self._window = window
        self._slots.resize(max(1, min(window, int(self._most_at_once * self._share))))

    async def _check_in(self) -> None:
        if not self._peers or monotonic() < self._next_check_in:
            return
        news = await asyncio.to_thread(self._peers.check_in, max(0, self._paused_until - monotonic()))
        with self._lock:
            self._next_check_in = monotonic() + (CHECK_EVERY if news else 10)
            if news:
                self._share = 1 / news[0]
                if news[1] > CHECK_EVERY:  # a shorter pause would only bounce between processes
                    self._paused_until = max(self._paused_until, monotonic() + news[1])
                self._resize(self._window)


_pacers: dict[str, Pacer] = {}
_pacers_lock = threading.Lock()


def pacer_for(target: Target) -> Pacer:
    """Providers count by account and model. Limits set by the user cover the whole connection."""
    model = target.model.name if target.limits == Limits() else ""
    account = "" if target.is_local else target.key
    name = hashlib.sha256(f"{target.model.endpoint}\n{model}\n{account}".encode()).hexdigest()[:24]
    with _pacers_lock:
        pacer = _pacers[name] = _pacers.get(name) or Pacer(name)
    pacer.configure(target.limits, target.model.slots)
    return pacer
