"""How soon an event reaches Chromium while 20 runs are live, by socket and, as a baseline, by polling the API.

uv run python -m tests.benchmarks.live [--rounds N] [--runs N] [--rows N]

The browser shows one run's page, which refreshes as it does for a user, and follows the other runs from that page.
"""

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import sync_playwright

from tests.benchmarks.run_page import serving, spread, triage
from tests.support.browser import CHROMIUM
from tests.support.run_page import tickets

# Events from before the browser began to follow a run are history, and don't count.
FOLLOW = """async ({runs, polling, token}) => {
    const {followRun} = await import("/static/runs/follow.js");
    const delays = [];
    async function poll(run, {onEvent, onState}) {
        for (let after = 0, over = false; !over; await new Promise((wake) => setTimeout(wake, 500))) {
            const address = `/api/v1/runs/${run}/events?after=${after}`;
            const events = await (await fetch(address, {headers: {Authorization: `Bearer ${token}`}})).json();
            if (!after) onState("live");
            for (const event of events) [after, over] = [event.seq, onEvent(event)];
        }
    }
    await Promise.all(runs.map((run) => new Promise((finished) => {
        let since = Infinity;
        (polling ? poll : followRun)(run, {
            onState: () => { since = Math.min(since, Date.now()); },
            onEvent({at, type}) {
                if (Date.parse(at) > since) delays.push(Date.now() - Date.parse(at));
                if (type === "run.finished") finished();
                return type === "run.finished";
            },
        });
    })));
    return delays;
}"""

_firsts = itertools.count(100_000, 10_000)


def one_round(server, page, agent, options, *, polling):
    uploads = [("tickets.csv", tickets(options.rows, first=next(_firsts))) for _ in range(options.runs)]
    with ThreadPoolExecutor(options.runs) as pool:
        runs = list(pool.map(lambda upload: server.start_run(agent, tickets=upload), uploads))
    page.goto(f"{server.url}/runs/{runs[0]}")
    delays = page.evaluate(FOLLOW, {"runs": runs, "polling": polling, "token": server.token})
    page.goto("about:blank")
    return delays


def report(name, delays):
    print(f"{name:26} {len(delays):6,} events: {spread(delays)}, most {max(delays)} ms")


def main(options):
    with serving(latency=0.4, speed=100, rpm=3_000) as server, sync_playwright() as playwright:
        agent = triage(server, 10)
        first = server.start_run(agent, tickets=("first.csv", tickets(1, first=next(_firsts))))
        server.wait_for_run(first)
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.request.get(server.link)
        page.goto(f"{server.url}/runs/{first}")
        rounds = [one_round(server, page, agent, options, polling=False) for _ in range(options.rounds)]
        for number, delays in enumerate(rounds, 1):
            report(f"by socket, round {number}", delays)
        report("by socket, all rounds", [*itertools.chain(*rounds)])
        report("by polling twice a second", one_round(server, page, agent, options, polling=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="how often the socket is measured")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--rows", type=int, default=600, help="rows a run, asked ten a request")
    main(parser.parse_args())
