"""How long a small run takes on an idle server, and beside a run that calls an agent for each of 1,000 rows."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.agents import agent
from tests.support.server import Server, prepare_home

NOTE = agent(
    {"id": "save", "type": "write_file", "file_name": "note.txt", "content": "{{note}}"},
    inputs={"note": "text"},
    outputs=[("save", "file")],
)


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        server = Server(home, prepare_home(home)).start()
        try:
            measure(server, rows)
        finally:
            server.stop()


def measure(server, rows):
    child = server.create_agent(NOTE)
    step = {"id": "call", "type": "run_agent", "agent": child, "for_each": "{{rows}}", "inputs": {"note": "{{row.id}}"}}
    parent = server.create_agent(agent(step, inputs={"rows": "file"}, outputs=[("call", "table")]))

    def small_run():
        began = time.monotonic()
        server.wait_for_run(server.start_run(child, note="Hello"))
        return time.monotonic() - began

    idle, beside, began = [small_run() for _ in range(10)], [], time.monotonic()
    run = server.start_run(parent, rows=("rows.csv", "\n".join(["id", *map(str, range(rows))]).encode()))
    while (report := server.api("GET", f"/runs/{run}?wait=2").json())["status"] in ("queued", "running"):
        beside.append(small_run())
    print(f"{rows:,} children: {report['status']} in {time.monotonic() - began:.0f} s")
    for name, seconds in (("idle", idle), ("beside them", beside)):
        print(f"A small run, {name}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000)
