"""How many of the grid's first hundred rows are spoilt ones, when a twentieth of a file's labels are.

    BRANCHLINE_EMBEDDING_MODEL=Xenova/all-MiniLM-L6-v2 uv run python -m tests.benchmarks.least_sure FILE.csv [--rows N]

FILE.csv has the columns text and category, as BANKING77's do (PolyAI; Casanueva et al., 2020; CC BY 4.0). Its labels
stand in for a model's. With `--rows`, its texts are joined in pairs to make that many, for time and memory.
"""

import argparse
import os
import random
import resource
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from tests.benchmarks.examples import read, start_django
from tests.support.simulator import running_simulator
from tests.support.topics import sorter, table

SEEDS, SPOILT, FIRST = 3, 0.05, 100


def spoil(rows, dice, slips):
    """The label of each spoilt row, by its number. A slip is to the label whose rows share the most words."""
    words = defaultdict(Counter)
    for text, label in rows[:20_000]:
        words[label].update(set(text.lower().split()))
    others = {label: [other for other in words if other != label] for label in words}
    for label, own in words.items() if slips else ():
        others[label] = [
            max(others[label], key=lambda other: (own & words[other]).total() / (own | words[other]).total())
        ]
    return {at + 1: dice.choice(others[rows[at][1]]) for at in dice.sample(range(len(rows)), int(SPOILT * len(rows)))}


def joined(rows, count):
    texts, dice = defaultdict(list), random.Random(0)
    for text, label in rows:
        texts[label].append(text)
    return [(f"{text} {dice.choice(texts[label])}", label) for text, label in dice.choices(rows, k=count)]


def main(file, rows):
    labelled = joined(read(file), rows) if rows else read(file)
    with tempfile.TemporaryDirectory() as folder, running_simulator() as simulator:
        os.environ |= simulator.env
        user = start_django(folder)
        from django.http import QueryDict

        from runs.models import RowRecord
        from runs.pages.grid.batches import batches_of
        from runs.pages.grid.ranking import rank
        from runs.pages.grid.table import grid_context
        from tests.support.engine import run_agent, upload

        run = run_agent(user, sorter(), {"rows": upload(user, "rows.csv", table("text", [["One"]]))})
        [batch] = batches_of(run)

        def sort(spoilt):
            for records in (run.rows, run.rankings, run.ranks):
                records.all().delete()
            for start in range(0, len(labelled), 5_000):
                RowRecord.objects.bulk_create(
                    RowRecord(
                        run=run, batch=batch.span, number=n, cells=[text], answer=[[spoilt.get(n, label)]], reused=False
                    )
                    for n, (text, label) in enumerate(labelled[start : start + 5_000], start + 1)
                )
            ranking, started = run.rankings.create(batch=batch.span, run_attempt=run.attempt), time.process_time()
            rank(ranking.pk)
            ranking.refresh_from_db()
            assert ranking.is_done, ranking.message
            first = ranking.ranks.order_by("rank").values_list("number", flat=True)[:FIRST]
            return sum(number in spoilt for number in first), time.process_time() - started

        for slips in (False,) if rows else (False, True):
            spoilings = [spoil(labelled, random.Random(seed), slips) for seed in range(1 if rows else SEEDS)]
            found, seconds = zip(*map(sort, spoilings), strict=True)
            in_order = [sum(number <= FIRST for number in spoilt) for spoilt in spoilings]
            print(f"Spoilt with {'a similar' if slips else 'any other'} label, {len(labelled):,} rows: ", end="")
            print(f"{list(found)} of the first {FIRST}; in the file's order {in_order}; {seconds[-1]:.1f} CPU s")
        for query in ("", "sort=least-sure", "sort=least-sure&page=999999", "q=card", "sort=least-sure&q=card"):
            started = time.process_time()
            grid_context(batches_of(run)[0], QueryDict(query), user)
            print(f"?{query}: {1000 * (time.process_time() - started):.0f} CPU ms")
        print(f"At most {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB, this benchmark's rows included")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int)
    main(**vars(parser.parse_args()))
