"""The whole checker on branches in a row, beside trying every choice of paths.

python -m tests.benchmarks.checker
"""

import time
import timeit
from functools import partial

from designer.definition.checker import check
from tests.support.graphs import all_choices, diamonds, steps_that_run

MOST_TO_ENUMERATE = 12


def enumerate_paths(document):
    last = document["outputs"][0]["from"]
    assert all(last in steps_that_run(document, choices) for choices in all_choices(document))


def cpu_ms(work, repeat):
    return f"{min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat)) * 1000:,.0f} ms"


if __name__ == "__main__":
    for branches in (12, 30, 166):
        document = diamonds(branches)
        assert not check(document)
        baseline = cpu_ms(partial(enumerate_paths, document), 1) if branches <= MOST_TO_ENUMERATE else "not tried"
        checker = cpu_ms(partial(check, document), 5)
        print(f"{branches} branches, {len(document['steps'])} steps: checker {checker}, every path {baseline}")
