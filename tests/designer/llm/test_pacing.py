import asyncio
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from designer.llm import pacing
from designer.llm.client import connect
from designer.llm.pacing import Demand, Pacer, pacer_for
from designer.llm.target import Limits
from tests.support import services
from tests.support.asking import Recorder, ask, ask_all, question, target
from tests.support.model_sim import Bucket


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only when the pacer sleeps, so that minutes of traffic take no time and never flake."""
    clock = SimpleNamespace(now=1_000.0)

    async def sleep(seconds):
        clock.now += max(seconds, 1e-6)

    monkeypatch.setattr(pacing, "monotonic", lambda: clock.now)
    monkeypatch.setattr(pacing, "asyncio", SimpleNamespace(sleep=sleep, to_thread=asyncio.to_thread))
    monkeypatch.setattr("tests.support.model_sim.time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def send(pacer, clock, count, *, tokens=100, limit=None, headers=False):
    """Sends until `count` are answered, under the simulator's limit. Gives the seconds and the share refused."""
    unit, rate = limit or ("requests", 0)
    bucket, cost = Bucket(rate, filled_at=clock.now), 1 if unit == "requests" else tokens

    async def main():
        started, answered, refused = clock.now, 0, 0
        while answered < count:
            ticket = await pacer.admit(Demand(tokens - 10))
            clock.now += 0.001
            wait = bucket.wait_for(cost)
            bucket.level -= 0 if wait else cost
            if headers:
                told = {f"x-ratelimit-limit-{unit}": str(rate), f"x-ratelimit-remaining-{unit}": str(int(bucket.level))}
                pacer.read_headers(ticket, told)
            pacer.rate_limited(ticket, wait) if wait else pacer.answered(ticket, tokens - 10, 10)
            answered, refused = answered + (not wait), refused + bool(wait)
            pacer.release(ticket)
        return clock.now - started, refused / (answered + refused)

    return asyncio.run(main())


@pytest.mark.parametrize("headers", [True, False])
@pytest.mark.parametrize(
    ("limit", "ideal"), [(("requests", 500), 110), (("requests", 30), 1_990), (("tokens", 20_000), 290)]
)
def test_limits_are_learnt_and_filled(clock, limit, ideal, headers):
    seconds, refused = send(Pacer("test"), clock, 1_000, limit=limit, headers=headers)
    assert refused < (0.01 if headers else 0.1)
    assert seconds < ideal * (1.02 if headers else 1.25)


@pytest.mark.parametrize("limits", [Limits(requests_per_minute=120), Limits(tokens_per_minute=12_000)])
def test_the_users_limits_are_kept(clock, limits):
    pacer = Pacer("test")
    pacer.configure(limits, None)
    assert send(pacer, clock, 240)[0] == pytest.approx(120, abs=2)


def test_a_jobs_time_is_foretold_from_the_limits_learnt(clock):
    pacer = Pacer("test")
    assert [pacer.seconds_for(count, 0, 2) for count in (0, 64, 65)] == [0, 2, 4]
    send(pacer, clock, 10, limit=("requests", 500), headers=True)
    foretold = pacer.seconds_for(1_000, 100_000, 0)
    assert send(pacer, clock, 1_000, limit=("requests", 500), headers=True)[0] == pytest.approx(foretold, rel=0.03)


def test_a_queue_in_the_server_narrows_the_window(clock):
    async def main(pacer):
        tickets = [await pacer.admit(Demand(100)) for _ in range(pacing.FIRST_WINDOW)]
        for _ in range(200):  # one slot, two seconds a request
            clock.now += 2
            pacer.answered(tickets[0], 100, 10)
            pacer.release(tickets.pop(0))
            while len(tickets) < pacer._slots.size:
                tickets.append(await pacer.admit(Demand(100)))
        return len(tickets)

    assert asyncio.run(main(Pacer("test"))) <= 6


def test_few_requests_are_refused_by_the_simulator(simulator):
    server = simulator(tpm=600_000)
    replies = ask_all(target(server), [question("word " * 1_600)] * 55)
    assert all(reply.text for reply in replies)
    assert server.stats().get("status_429", 0) <= 5


def test_runs_on_other_threads_share_the_slots_and_take_turns(simulator):
    server, under_way = simulator(latency=0.01), threading.Event()

    class Big(Recorder):
        def on_attempt(self, attempt):
            super().on_attempt(attempt)
            under_way.set()

    class Small(Recorder):
        async def before_send(self, request):
            progress.append(len(big.attempts))

    big, progress, where = Big(), [], target(server, requests_at_once=2)
    with ThreadPoolExecutor() as pool:
        pool.submit(ask_all, where, [question()] * 150, big)
        assert under_way.wait(30)
        ask_all(where, [question()] * 5, Small())
    assert progress[-1] < 100 and progress[-1] - progress[0] <= 15
    assert server.stats()["peak_concurrency"] == 2


def test_a_new_client_waits_for_one_of_the_busy_clients_and_not_for_all():
    pacer, order = Pacer("crowded"), []
    pacer.configure(Limits(), 1)

    async def send(name, sent_before):
        ticket = await pacer.admit(Demand(100, sent_before=sent_before))
        order.append(name)
        pacer.release(ticket)

    async def crowd():
        on_its_way = await pacer.admit(Demand(100))
        waiting = asyncio.gather(*(send(number, 50) for number in range(10)), send("new", 0))
        await asyncio.sleep(0)
        pacer.release(on_its_way)
        await waiting

    asyncio.run(crowd())
    assert order == [0, "new", *range(1, 10)]


def test_a_refusal_by_the_observer_sends_nothing(simulator):
    class OverBudget(Recorder):
        async def before_send(self, request):
            raise OverflowError

    server, seen = simulator(), OverBudget()
    with pytest.raises(OverflowError):
        ask(target(server, requests_at_once=1), observer=seen)
    assert (seen.attempts, server.stats()["requests"]) == ([], 0)
    assert ask(target(server, requests_at_once=1)).text


def test_a_run_that_is_held_back_leaves_the_slots_to_others(simulator):
    class Halted(Recorder):
        async def before_send(self, request):
            await asyncio.Event().wait()

    async def main(where):
        async with connect(where) as halted, connect(where) as other, asyncio.timeout(30):
            held = asyncio.gather(*(halted.ask(question(), Halted()) for _ in range(10)))
            replies = [await other.ask(question()) for _ in range(3)]
            held.cancel()
            await asyncio.wait([held])
            return replies

    assert len(asyncio.run(main(target(simulator(), requests_at_once=2)))) == 3


def test_cancelling_at_any_point_tells_the_observer_and_frees_the_slots(simulator):
    where, seen, dice = target(simulator(latency=0.005, faults=0.2), requests_at_once=3), Recorder(), random.Random(1)

    async def main():
        async with connect(where) as first, connect(where) as second:
            await first.ask(question())
            tasks = [
                asyncio.create_task(c.ask(question(stream=n % 2), seen)) for n in range(60) for c in (first, second)
            ]
            for task in tasks:
                await asyncio.sleep(dice.choice([0, 0, 0.002]))
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run(main())
    assert seen.sends == len(seen.attempts)
    assert "Cancelled." in {attempt.error for attempt in seen.attempts}
    assert (pacer_for(where)._slots.inside, pacer_for(where)._turn.inside) == (0, 0)


@pytest.fixture
def redis_server(monkeypatch):
    with services.redis() as server:
        monkeypatch.setenv("BRANCHLINE_REDIS_URL", server.url)
        yield server.process


@pytest.mark.services
def test_processes_split_a_limit_through_redis_and_outlast_it(redis_server, clock, monkeypatch):
    monkeypatch.setattr("designer.llm.peers._COUNTS_FOR_MS", 60_000)
    first, second, elsewhere = Pacer("shared"), Pacer("shared"), Pacer("other")
    for pacer in (first, second, elsewhere):
        pacer.configure(Limits(requests_per_minute=600), None)
    assert send(first, clock, 110)[0] == pytest.approx(10, abs=1)
    assert send(second, clock, 105)[0] == pytest.approx(20, abs=1)
    assert send(elsewhere, clock, 110)[0] == pytest.approx(10, abs=1)
    redis_server.kill()
    assert send(second, clock, 105)[0] == pytest.approx(20, abs=1)
