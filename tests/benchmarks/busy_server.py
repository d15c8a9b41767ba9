"""What outages, crowds, deletions and heavy files cost the runs beside them, at full size. Linux and macOS.

uv run python -m tests.benchmarks.busy_server [CASE]... [--checkout FOLDER]
"""

import argparse
import asyncio
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import aiohttp

from tests.benchmarks import load
from tests.support.agents import agent
from tests.support.server import ROOT, wait_until
from tests.support.soak import delete_in_browser, scan_of, soaking, tickets_csv, triage

HOSTED = {"latency": 0.4, "speed": 100, "at_once": 128}


def table_agent(*operations, inputs=("file",)):
    step = {"id": "table", "type": "table", "source": "{{file}}", "operations": list(operations)}
    return agent(step, inputs=dict.fromkeys(inputs, "file"), outputs=[("table", "table")])


def timed(server, agent_id, **inputs):
    began = time.monotonic()
    run = server.wait_for_run(server.start_run(agent_id, **inputs), timeout=900)
    return f"{time.monotonic() - began:.1f} s" + ("" if run["status"] == "completed" else f" ({run['status']})")


def soak(start):
    """Twenty runs of 600 rows on each database, with kills, restarts, a 25 s outage, deletions and scans"""
    for on_postgres in (False, True):
        with start(on_postgres, latency=1, at_once=64, rows=600, outage_seconds=25) as rig:
            for line in rig.all_waves():
                yield f"{'PostgreSQL' if on_postgres else 'SQLite'}, {line}"


def outage(start):
    """PostgreSQL is down in the middle of a 12,000-row batch"""
    with start(True, latency=0.4, at_once=64, rows=12_000) as rig:
        for rig.outage_seconds in (10, 25, 60):
            yield f"{rig.outage_seconds} s {rig.wave(rig.outage, runs=1)}"


def crowd(start):
    """On SQLite, 100 runs on 200 sockets beside a 300,000-row batch and a million-row sort"""
    all_started = threading.Event()

    async def follow_a_hundred(server, agent_id):
        unlimited, headers = aiohttp.TCPConnector(limit=0), {"Authorization": f"Bearer {server.token}"}
        async with aiohttp.ClientSession(server.url, connector=unlimited, headers=headers) as http:
            runs = await asyncio.gather(*(load.start(http, agent_id, 1_000 + n, 500) for n in range(100)))
            all_started.set()
            return runs, await asyncio.gather(*(load.follow(http, run_id) for run_id in runs * 2))

    with start(False, latency=0.1, at_once=128) as rig, ThreadPoolExecutor() as pool:
        server, agent_id = rig.server, rig.server.create_agent(triage())
        small = (("t.csv", tickets_csv(20, 900_000 + 20 * number)) for number in range(1_000))
        timed(server, agent_id, tickets=next(small))
        yield f"a 20-row run alone: {timed(server, agent_id, tickets=next(small))}"
        sorter = server.create_agent(table_agent({"op": "sort", "by": ["message"], "descending": True}))
        big = [
            server.start_run(agent_id, tickets=("t.csv", tickets_csv(300_000, 1_000_000))),
            server.start_run(sorter, file=("t.csv", tickets_csv(1_000_000))),
        ]
        crowded = pool.submit(asyncio.run, follow_a_hundred(server, agent_id))
        starting, going = [], []
        while not (time.sleep(2) or crowded.done()):
            seconds = going if all_started.is_set() else starting
            seconds.append(timed(server, agent_id, tickets=next(small)))
        yield f"among the hundred uploads, which all come at once: {', '.join(starting)}"
        yield f"beside the runs, after that: {', '.join(going)}"
        runs, followed = crowded.result()
        ended = [server.wait_for_run(run_id, timeout=900)["status"] for run_id in runs + big]
        with closing(sqlite3.connect(server.home / "branchline.sqlite3")) as database:
            (requeued,) = database.execute("SELECT count(*) FROM runs_run WHERE attempt > 1").fetchone()
        gaps = sum(not whole for _, whole in followed)
        yield f"{ended.count('completed')} of 102 completed, {requeued} requeued, {gaps} sockets with a gap"
        yield f"{server.log.count('locked')} lock errors in the log"


def deletion(start):
    """On SQLite, the longest that a writer waits while a run is deleted, and the file's size"""
    with start(False, latency=0, at_once=128) as rig, ThreadPoolExecutor() as pool:
        server, file = rig.server, rig.server.home / "branchline.sqlite3"
        for what, rows, settings in (("3,000 files", 3_000, {"split_by": "id"}), ("300,000 rows", 300_000, {})):
            run_id = server.start_run(server.create_agent(triage(**settings)), tickets=("t.csv", tickets_csv(rows)))
            assert server.wait_for_run(run_id, timeout=900)["status"] == "completed"
            before, longest, began = file.stat().st_size, 0, time.monotonic()
            deleting = pool.submit(delete_in_browser, server, run_id)
            with closing(sqlite3.connect(file, timeout=0.001, isolation_level=None)) as other:
                while not deleting.done() or _has_work_left(other, run_id):
                    longest = max(longest, _wait_for_lock(other))
                    time.sleep(0.02)
            took = time.monotonic() - began
            time.sleep(1)
            sizes = f"{before / 1e6:.0f} MB, then {file.stat().st_size / 1e6:.0f} MB"
            yield f"{what}: waited {longest:.2f} s at most, during {took:.0f} s; {sizes}"


def _has_work_left(database, run_id):
    query = "SELECT count(*) FROM runs_run WHERE id = ?"
    free = "SELECT auto_vacuum AND freelist_count > 100 FROM pragma_auto_vacuum, pragma_freelist_count"
    return database.execute(query, [run_id.replace("-", "")]).fetchone()[0] or database.execute(free).fetchone()[0]


def _wait_for_lock(database):
    began = time.monotonic()
    while True:
        try:
            database.executescript("BEGIN IMMEDIATE; ROLLBACK")
            return time.monotonic() - began
        except sqlite3.OperationalError:
            pass


def scan(start):
    """From Stop until the OCR of 120 pages has ended"""
    with start(False, **HOSTED) as rig:
        run_id = rig.server.start_run(rig.reader_id, file=("scan.pdf", scan_of(120)))
        wait_until(lambda: len(rig.server.children()) > 2)
        began = quiet_since = time.monotonic()
        rig.server.api("POST", f"/runs/{run_id}/stop")
        while time.monotonic() < min(quiet_since + 2, began + 60):
            quiet_since = time.monotonic() if len(rig.server.children()) > 1 else quiet_since
            time.sleep(0.02)
        yield f"{quiet_since - began:.1f} s"


def wide(start):
    """`append` on 200,000 cells, in 200 columns and in 2,000"""
    with start(False, **HOSTED) as rig:
        agent_id = rig.server.create_agent(table_agent({"op": "append", "table": "{{more}}"}, inputs=("file", "more")))
        for columns in (2, 200, 2_000):  # the first loads the libraries
            lines = [[f"c{n}" for n in range(columns)], *[["x"] * columns] * (200_000 // max(columns, 200))]
            table = "t.csv", "".join(",".join(line) + "\n" for line in lines)
            yield f"{columns:,} columns: {timed(rig.server, agent_id, file=table, more=table)}"


CASES = {case.__name__: case for case in (soak, outage, crowd, deletion, scan, wide)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; all of them by default")
    parser.add_argument("--checkout", type=Path, default=ROOT, help="Another version of Branchline, to compare with")
    options = parser.parse_args()
    for name in options.cases or CASES:
        print(f"{name}: {CASES[name].__doc__}", flush=True)
        for line in CASES[name](partial(soaking, checkout=options.checkout.resolve())):
            print(f"  {line}", flush=True)
