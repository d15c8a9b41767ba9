"""Scoring a large file and loading its results pages, beside a bare comparison of the same two files.

python -m tests.benchmarks.evaluation [ROWS]
"""

import csv
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import django

LABELS = [f"intent_number_{number}" for number in range(77)]


def write_table(path, rows, wrong_share, seed):
    truth, draw = random.Random(0), random.Random(seed)
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "message", "category"])
        for number in range(rows):
            label = truth.choice(LABELS)
            message = f"I ordered card {number} over a week ago, and it has still not arrived."
            writer.writerow([f"T-{number}", message, draw.choice(LABELS) if draw.random() < wrong_share else label])
    return path.read_bytes()


def bare_comparison(folder):
    with (folder / "expected.csv").open() as expected, (folder / "actual.csv").open() as actual:
        given = {row["id"]: row["category"] for row in csv.DictReader(actual)}
        return sum(given[row["id"]] == row["category"] for row in csv.DictReader(expected))


def timed(work):
    cpu, wall = time.process_time(), time.perf_counter()
    value = work()
    return value, time.process_time() - cpu, time.perf_counter() - wall


def main(folder, rows):
    from django.test import Client

    from designer.operations.setup import prepare
    from evaluations.models import EvaluationRun
    from tests.support.evaluations import files_set, run_eval

    client = Client(headers={"host": "localhost"})
    client.force_login(prepare())
    run_eval(files_set(folder, "id,category\n1,a\n", "id,category\n1,a\n"))  # so that imports aren't counted
    expected = write_table(folder / "expected.csv", rows, 0, 0)
    for seed in (1, 2):
        path = files_set(folder, expected, write_table(folder / "actual.csv", rows, 0.3, seed))
        (_, words), cpu, _ = timed(lambda path=path: run_eval(path, as_json=False))
        passed, bare, _ = timed(lambda: bare_comparison(folder))
        assert f"{passed:,} of {rows:,} rows passed" in words
        print(f"Scoring {rows:,} rows: {cpu:.2f} CPU s (the bare comparison, which keeps nothing: {bare:.2f})")

    after, before, small = EvaluationRun.objects.all()
    here, compare = after.get_absolute_url(), f"/evaluations/compare?run={before.pk}&run={after.pk}"
    pages = {
        "Baseline: the results of one row": small.get_absolute_url(),
        "Results": here,
        "The last page of all rows": f"{here}?status=all&page={rows}",
        "A cell of the matrix": f"{here}?mark=0:3:5",
        "A search": f"{here}?status=all&q=card 7777 ",
        "One row": f"{here}/rows/{rows // 4}",
        "The matrix of 77 labels": f"{here}/matrix",
        "Comparison": compare,
        "The last page of the comparison": f"{compare}&page={rows}",
        "The set": after.set.get_absolute_url(),
    }
    for name, url in pages.items():
        assert client.get(url).status_code == 200
        loads = [timed(lambda url=url: client.get(url)) for _ in range(5)]
        cpu, wall = (statistics.median(load[part] for load in loads) * 1000 for part in (1, 2))
        print(f"{name}: {cpu:.0f} ms of CPU, {wall:.0f} ms in all")
    time_a_batchs_output(folder, rows)


def time_a_batchs_output(folder, rows):
    """Here each row is also traced to the request that answered it."""
    from designer.operations.setup import prepare
    from tests.support.engine import content_of, example, run_agent, tickets_csv, upload
    from tests.support.evaluations import expected_csv, files_set, run_eval
    from tests.support.simulator import running_simulator

    user = prepare()
    with running_simulator() as simulator:
        os.environ |= simulator.env
        run = run_agent(user, example("triage"), {"tickets": upload(user, "in.csv", tickets_csv(rows))})
    path = files_set(folder, expected_csv(rows, range(0, rows, 3)), content_of(run.outputs[0]["files"][0]))
    _, cpu, _ = timed(lambda: run_eval(path, as_json=False))
    print(f"Scoring {rows:,} rows that a batch made, with their latencies: {cpu:.2f} CPU s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"BRANCHLINE_HOME": f"{scratch}/home", "DJANGO_SETTINGS_MODULE": "designer.project.settings"}
        django.setup()
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100_000)
