import sys

import pytest

from runs.engine.leases import LEASE
from tests.support.soak import soaking


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
@pytest.mark.parametrize("database", ["SQLite", pytest.param("PostgreSQL", marks=pytest.mark.services)])
def test_twenty_runs_end_right_and_accounted_for_whatever_befalls_the_server(database):
    """Each wave checks its rows and its tokens. The outage outlasts a lease."""
    with soaking(database == "PostgreSQL", latency=0.5, at_once=8, rows=40, outage_seconds=LEASE.seconds + 1) as soak:
        for line in soak.all_waves():
            print(line)
        assert soak.started == 20
