"""Killed at seeded moments of 500 sends: none arrives twice, and each arrives or is listed as unknown."""

import csv
import itertools
import json
import random
import re
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.outside import for_each, http
from tests.support.server import BRANCHLINE, environment

SENDS, KILLS = 500, 6


def test_no_send_arrives_twice_and_none_goes_missing(desk, migrated_home, tmp_path):
    dice = random.Random(22)
    # After so many arrivals and so many seconds: before the reply, while it is saved, or as the next send is recorded.
    moments = {at: n % 2 * dice.uniform(0, 0.02) for n, at in enumerate(dice.sample(range(1, SENDS - 40), KILLS))}
    processes, counting, count = [], threading.Lock(), 0

    def reply(seen):
        nonlocal count
        with counting:
            count += 1
            delay, process = moments.get(count), processes[-1]
        if delay:
            threading.Timer(delay, process.kill).start()
        elif delay == 0:
            process.kill()
        return 201, {"ticket": seen.json["id"]}

    server = desk(reply)
    step = http(server.url, method="POST", body={"id": "{{row.id}}"}, pick={"ticket": "/ticket"})
    (tmp_path / "agent.json").write_text(json.dumps(for_each(step)))
    (tmp_path / "rows.csv").write_text("id,note\n" + "".join(f"{n},x\n" for n in range(1, SENDS + 1)))

    def command(*arguments):
        options = {"env": environment(migrated_home), "cwd": tmp_path, "text": True}
        processes.append(
            subprocess.Popen([*BRANCHLINE, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        )
        return processes[-1].communicate()

    _, said = command("run", "agent.json", "--input", "rows=@rows.csv")
    run_id = re.search(r"[0-9a-f]{8}-[0-9a-f-]{27}", said)[0]
    while processes[-1].returncode < 0:
        printed, said = command("resume", run_id, "--json", "--out", "out")
    assert len(processes) > KILLS / 2 and processes[-1].returncode == 3, said

    result = json.loads(printed)
    table, failed = (
        list(csv.DictReader(Path(tmp_path, file["path"]).read_text("utf-8-sig").splitlines()))
        for file in result["outputs"][0]["files"]
    )
    arrived, unknown = Counter(seen.json["id"] for seen in server.seen), {row["id"] for row in failed}
    assert set(arrived.values()) == {1}
    assert arrived.keys() | unknown == {str(n) for n in range(1, SENDS + 1)}
    assert len(unknown) <= 4 * KILLS and all("unknown" in row["reason"] for row in failed)
    assert set(re.findall(r"row (\d+)", result["warnings"][0])) == unknown
    assert [row["ticket"] for row in table] == ["" if row["id"] in unknown else row["id"] for row in table]

    events = map(json.loads, command("trace", run_id)[0].splitlines())
    assert sorted(each["data"]["row"] for each in events if each["type"] == "effect.receipt") == [*range(1, SENDS + 1)]

    command("resume", run_id, "--resend-unknown", "--json")
    assert processes[-1].returncode == 0
    assert {seen.json["id"] for seen in server.seen[arrived.total() :]} == unknown
    assert len({seen.headers["Idempotency-Key"] for seen in server.seen}) == SENDS


def test_a_killed_worker_is_replaced_and_repeats_no_send(desk, serve):
    dice = random.Random(5)
    moments = {at: dice.uniform(0, 0.02) for at in dice.sample(range(1, SENDS - 40), 3)}
    arrivals = itertools.count(1)

    def reply(seen):
        if delay := moments.get(next(arrivals)):
            time.sleep(delay)
            for worker in server.children():
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
        return 201, {}

    tickets = desk(reply)
    server = serve()
    agent_id = server.create_agent(for_each(http(tickets.url, method="POST", body={"id": "{{row.id}}"})))
    rows = "id,note\n" + "".join(f"{n},x\n" for n in range(1, SENDS + 1))
    run = server.wait_for_run(server.start_run(agent_id, rows=("rows.csv", rows.encode())), timeout=240)

    assert run["status"] == "completed_with_warnings", run
    arrived, unknown = Counter(seen.json["id"] for seen in tickets.seen), re.findall(r"row (\d+)", run["warnings"][0])
    assert set(arrived.values()) == {1} and 0 < len(unknown) <= 4 * len(moments)
    assert arrived.keys() | set(unknown) == {str(n) for n in range(1, SENDS + 1)}
