"""The whole suite runs on every core. A chosen part runs in one process, where it starts sooner and can be debugged."""

import gc
import os
import sys
from collections import Counter

import psutil
import pytest

_MOST_WORKERS = 8


def pytest_xdist_auto_num_workers(config):
    """One more than there are cores, since many tests wait for a slow reply or a lease."""
    if config.option.file_or_dir or config.option.keyword or config.getoption("lf", False):
        return 0
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else psutil.cpu_count()
    return min(cores + 1, _MOST_WORKERS)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays to the end, so looking through it for garbage is wasted, now and later."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Files of a few tests first: those start servers, and one that came last would leave the other workers idle."""
    if hasattr(config, "workerinput"):
        sizes = Counter(item.path for item in items)
        items.sort(key=lambda item: (sizes[item.path], item.path))
