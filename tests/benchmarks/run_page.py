"""The run page on a real server: how fast a huge run opens, and how its trace scrolls.

uv run python -m tests.benchmarks.run_page [--rows N] [--pack N]
"""

import argparse
import json
import re
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import requests
from playwright.sync_api import sync_playwright

from tests.support.browser import CHROMIUM
from tests.support.run_page import tickets
from tests.support.server import ROOT, Server, prepare_home
from tests.support.simulator import running_simulator

REPEATS = 5
FRAMES = """async (pixels) => {
    const tree = document.querySelector("[role=tree]"), gaps = [];
    for (let last = await new Promise(requestAnimationFrame); gaps.length < 240; ) {
        tree.scrollTop += pixels;
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - last);
        last = now;
    }
    return gaps;
}"""


@contextmanager
def serving(**model):
    with tempfile.TemporaryDirectory() as folder, running_simulator(**model) as simulator:
        server = Server(Path(folder), prepare_home(Path(folder)), simulator.env).start()
        try:
            yield server
        finally:
            server.stop()


def triage(server, pack):
    document = json.loads((ROOT / "tests" / "agents" / "triage.json").read_text())
    document["steps"][0] |= {"rows_per_request": pack, "context": "Our returns policy is generous. " * 60}
    return server.create_agent(document)


def spread(values):
    return f"median {statistics.median(values):.0f} ms, p95 {statistics.quantiles(values, n=20)[-1]:.0f} ms"


def time_pages(server, browser, run, rows):
    span = re.search(r'data-batch="(\w+)"', browser.get(f"{server.url}/runs/{run}").text)[1]
    web = psutil.Process(server.process.pid)
    for name, path in {
        "run page": "",
        "last page": "?tab=rows&page=99999",
        "search, one hit": f"?tab=rows&q=K{100_000 + rows}",
        "search, all hit": "?tab=rows&q=late&page=99999",
        "search, not ASCII": "?tab=rows&q=été",
        "one value": "?tab=rows&column=category&value=billing&page=99999",
        "a row's drawer": f"/batches/{span}/rows/{rows // 2}",
        "charts, first time": f"/batches/{span}/charts",
        "charts": f"/batches/{span}/charts",
        "trace outline": "/trace/outline",
    }.items():
        times, before = [], sum(web.cpu_times()[:2])
        repeats = 1 if name == "charts, first time" else REPEATS
        for _ in range(repeats):
            started = time.perf_counter()
            browser.get(f"{server.url}/runs/{run}{path}").raise_for_status()
            times.append(time.perf_counter() - started)
        yield name, statistics.median(times) * 1000, (sum(web.cpu_times()[:2]) - before) / repeats * 1000


def scroll(server, run):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.request.get(server.link)
        started = time.perf_counter()
        page.goto(f"{server.url}/runs/{run}?span=run")
        page.wait_for_selector("[role=treeitem]")
        shown = time.perf_counter() - started
        page.wait_for_selector("run-trace[aria-busy=false]", timeout=300_000)
        print(f"Trace in Chromium: shown after {shown:.1f} s, every call after {time.perf_counter() - started:.1f} s")
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_ms():
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration") * 1000

        for name, pixels in [("standing still", 0), ("scrolling 5 rows a frame", 160)]:
            before, gaps = busy_ms(), page.evaluate(FRAMES, pixels)
            print(f"Frames, {name}: {spread(gaps)}; the page's CPU: {(busy_ms() - before) / len(gaps):.1f} ms a frame")


def stored_prompts(server, usage):
    with closing(sqlite3.connect(server.home / "branchline.sqlite3")) as database:
        (own,) = database.execute("SELECT sum(length(prompt)) FROM runs_modelrequest").fetchone()
        (shared,) = database.execute("SELECT sum(length(content)) FROM runs_promptpart").fetchone()
    print(f"Prompts: {(own + shared) / 1e6:.1f} MB stored, of {usage['prompt_tokens'] * 4 / 1e6:.1f} MB sent")


def pages(options):
    with serving() as server, requests.Session() as browser:
        browser.trust_env = False
        browser.get(server.link)
        agent, timings = triage(server, options.pack), []
        for rows in (100, options.rows):
            run = server.start_run(agent, tickets=("tickets.csv", tickets(rows)))
            usage = server.wait_for_run(run, timeout=3_600)["usage"]
            timings.append(list(time_pages(server, browser, run, rows)))
        print(f"{'ms (CPU ms)':20}{'100 rows':>14}  {options.rows:,} rows in {usage['requests']:,} requests")
        for (name, *small), (_, *large) in zip(*timings, strict=True):
            print("{:20}{:8.0f} ({:3.0f}){:8.0f} ({:3.0f})".format(name, *small, *large))
        stored_prompts(server, usage)
        scroll(server, run)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--pack", type=int, default=20, help="rows a request")
    pages(parser.parse_args())
