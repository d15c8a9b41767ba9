"""The table step on large files, beside one bare pass of Python's `csv` module.

uv run python -m tests.benchmarks.tables [ROWS] [JOB...]

Each job runs in a fresh process, which checks the files, does the operations and writes the result. Its imports are
not counted in the CPU time, and are in the memory.
"""

import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOTALS = [{"name": "orders", "fn": "count"}, {"name": "sold", "fn": "sum", "column": "amount"}]
JOBS = {
    "filter-join-group": [
        {"op": "filter", "column": "amount", "test": ">", "value": 100},
        {"op": "join", "table": "{{shops}}", "on": "shop"},
        {"op": "group", "by": ["region"], "values": TOTALS},
    ],
    "sort": [{"op": "sort", "by": ["amount"], "descending": True}],
    "compute": [
        {"op": "compute", "name": "gross", "formula": "round(qty * amount * 1.19, 2)"},
        {"op": "group", "values": [{"name": "gross", "fn": "sum", "column": "gross"}]},
    ],
    "cluster": [{"op": "top", "count": 100_000}, {"op": "cluster", "by": ["customer"]}],
}


def make(folder, rows):
    dice = random.Random(1)
    syllables = [first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "an", "er")]
    words = ["".join(dice.choices(syllables, k=3)).title() for _ in range(5000)]
    with (folder / "orders.csv").open("w", newline="") as stream:
        stream.write("id,day,shop,customer,qty,amount\n")
        for number in range(1, rows + 1):
            day, customer = f"2024-{number % 12 + 1:02}-{number % 28 + 1:02}", " ".join(dice.choices(words, k=2))
            amount = dice.randrange(1_000_000) / 100
            stream.write(f"{number},{day},S{dice.randrange(500)},{customer},{number % 9 + 1},{amount:.2f}\n")
    (folder / "shops.csv").write_text("shop,region\n" + "".join(f"S{n},Region {n % 12}\n" for n in range(500)))


def measure(folder, job):
    from designer.definition.steps.table import TableStep
    from designer.formats.tables import Table, scan_table
    from runs.steps.table.plan import Plan, Source, Task
    from runs.steps.table.work import carry_out

    started = time.process_time()
    with (folder / "orders.csv").open(newline="") as stream:
        sum(1 for _ in csv.reader(stream))
    bare, started = time.process_time() - started, time.process_time()
    paths = (folder / "orders.csv", folder / "shops.csv")
    orders, shops = (Source(Table(path, path.name, scan_table(path, path.name)), {}) for path in paths)
    checking = time.process_time() - started
    step = TableStep.model_validate({"id": "job", "type": "table", "operations": JOBS[job]})
    tasks = [Task(1, each, dict.fromkeys(each.other_tables, shops), {}) for each in step.operations]
    outcome = carry_out(Plan(step, orders, tasks), folder / "out.csv", False)
    seconds, megabytes = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    result = outcome.error or f"{outcome.reports[-1].rows_out:,} rows out"
    print(
        f"{job:<18} {seconds:5.1f} s, {seconds / bare:4.1f} times csv's {bare:.2f} s; "
        f"checking the files took {checking:.1f} s of that; {megabytes} MB; {result}"
    )


def main(rows="1000000", *jobs):
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder), int(rows))
        print(f"{int(rows):,} rows, {Path(folder, 'orders.csv').stat().st_size >> 20} MB", flush=True)
        for job in jobs or JOBS:
            code = f"from tests.benchmarks.tables import *; measure(Path({json.dumps(folder)}), {job!r})"
            subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
