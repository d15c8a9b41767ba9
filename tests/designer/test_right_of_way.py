import threading
from types import SimpleNamespace

import pytest
from kombu import Connection

from designer.operations import right_of_way
from designer.operations.right_of_way import Turns, handicap, job_of, uploads_give_way
from tests.support.server import wait_until


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1.8e9, asked=0)

    def time():
        clock.asked += 1
        return clock.now

    monkeypatch.setattr(right_of_way, "time", SimpleNamespace(time=time))
    return clock


def served(clock, *arrivals):
    """The order in which jobs get their turn. Each is a name, its bytes, and the seconds since the one before."""
    turns, order, threads = Turns(), [], []

    def job(name, size):
        with job_of(size), turns.take():
            order.append(name)

    with turns.take():
        for name, size, seconds in arrivals:
            clock.now += seconds
            threads.append(threading.Thread(target=job, args=[name, size]))
            threads[-1].start()
            wait_until(lambda: clock.asked > len(threads))
        assert not order and not turns.free.is_set()
    for thread in threads:
        thread.join()
    assert turns.free.is_set()
    return order


def test_a_small_job_overtakes_large_ones_which_keep_their_order(clock):
    assert served(clock, ("a", 10**6, 0), ("b", 10**6, 1), ("small", 500, 1)) == ["small", "a", "b"]


def test_even_the_largest_job_is_not_overtaken_for_ever(clock):
    order = served(clock, ("huge", 10**9, 0), ("soon", 0, 9), ("late", 0, 2), ("later", 0, 1))
    assert order == ["soon", "late", "huge", "later"]


def test_a_small_job_passes_large_ones_however_long_they_have_waited(clock):
    order = served(clock, ("a", 10**6, 0), ("b", 10**6, 1), ("c", 10**6, 1), ("small", 500, 60))
    assert order == ["a", "small", "b", "c"]


def test_a_turn_that_fails_is_passed_on():
    turns = Turns()
    with pytest.raises(ZeroDivisionError), turns.take():
        raise ZeroDivisionError
    assert turns.free.is_set()


def test_a_request_gives_way_by_the_size_of_its_body(rf):
    handicap_of = uploads_give_way(lambda request: handicap())

    small, large = (rf.post("/", b"x" * size, "text/csv") for size in (500, 50_000))

    assert 0 == handicap_of(rf.get("/")) < handicap_of(small) < handicap_of(large)
    assert handicap() == 0


def test_a_small_run_is_handed_to_the_worker_before_the_large_ones_that_are_queued(tmp_path):
    folders = dict.fromkeys(("data_folder_in", "data_folder_out"), str(tmp_path))
    with Connection(transport="designer.project.folder_queue:Transport", transport_options=folders) as broker:
        queue = broker.SimpleQueue("runs", no_ack=True)
        for name, size in (("a", 10**6), ("b", 10**6), ("small", 500)):
            with job_of(size):
                queue.put(name)

        assert [queue.get_nowait().payload for _ in range(3)] == ["small", "a", "b"]
