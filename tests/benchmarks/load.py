"""100 runs at once with 200 open sockets, beside the same pages on the idle server.

python -m tests.benchmarks.load [--services]
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import aiohttp

from tests.support.run_page import tickets
from tests.support.server import Server, prepare_home
from tests.support.services import all_services
from tests.support.simulator import running_simulator


async def start(http, agent_id, number, rows):
    form = aiohttp.FormData()
    form.add_field("tickets", tickets(rows, first=100_000 + number * rows), filename="tickets.csv")
    async with http.post(f"/api/v1/agents/{agent_id}/runs", data=form) as response:
        assert response.ok, await response.text()
        return (await response.json())["run"]


async def follow(http, run_id):
    """The run's last status, and whether every event came once and in order."""
    numbers = []
    async with http.ws_connect(f"/ws/runs/{run_id}") as socket:
        async for message in socket:
            event = json.loads(message.data)
            numbers.append(event["seq"])
            if event["type"] == "run.finished":
                return event["data"]["status"], numbers == list(range(1, len(numbers) + 1))
    return "socket closed", False


async def time_pages(http, paths, done):
    seconds = []
    while not done(len(seconds)):
        began = time.perf_counter()
        async with http.get(paths[len(seconds) % len(paths)], allow_redirects=False) as response:
            await response.read()
            assert response.status == 200, response
        seconds.append(time.perf_counter() - began)
        await asyncio.sleep(0.05)
    p95 = statistics.quantiles(seconds, n=20)[-1]
    return f"median {statistics.median(seconds) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms ({len(seconds)} pages)"


async def measure(server, runs, rows):
    agent_id = server.create_agent("triage")
    server.wait_for_run(first := server.start_run(agent_id, tickets=("tickets.csv", tickets(1))))
    pages = ["/runs", f"/runs/{first}", f"/agents/{agent_id}", "/agents"]
    unlimited, cookies = aiohttp.TCPConnector(limit=0), aiohttp.CookieJar(unsafe=True)
    headers = {"Authorization": f"Bearer {server.token}"}
    async with aiohttp.ClientSession(server.url, connector=unlimited, cookie_jar=cookies, headers=headers) as http:
        await http.get(server.link.removeprefix(server.url))
        await time_pages(http, pages, lambda count: count >= 8)
        print("Pages, idle:      ", await time_pages(http, pages, lambda count: count >= 60))

        began = time.perf_counter()
        started = await asyncio.gather(*(start(http, agent_id, number + 1, rows) for number in range(runs)))
        followers = [asyncio.create_task(follow(http, run_id)) for run_id in started * 2]
        await asyncio.sleep(3)
        async with http.get(f"/api/v1/agents/{agent_id}/runs?limit=1000") as response:
            statuses = [run["status"] for run in await response.json()]
        print(f"Running at once:    {statuses.count('running')} of {runs}; {len(followers)} sockets")
        print("Pages, under load:", await time_pages(http, pages, lambda _: all(task.done() for task in followers)))
        results = await asyncio.gather(*followers)
    print(f"Completed:          {sum(status == 'completed' for status, _ in results) // 2} of {runs}")
    print(f"Sockets with a gap: {sum(not whole for _, whole in results)}")
    print(f"Lock errors:        {server.log.count('locked') + server.log.count('deadlock')}")
    print(f"Took:               {time.perf_counter() - began:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--services", action="store_true", help="On PostgreSQL, Redis and S3")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rows", type=int, default=500)
    options = parser.parse_args()
    with ExitStack() as stack:
        env = stack.enter_context(running_simulator(latency=0.4, speed=100)).env
        if options.services:
            env |= {name: service.url for name, service in stack.enter_context(all_services()).items()}
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = Server(home, prepare_home(home, env), env).start()
        stack.callback(server.stop)
        asyncio.run(measure(server, options.runs, options.rows))


if __name__ == "__main__":
    main()
