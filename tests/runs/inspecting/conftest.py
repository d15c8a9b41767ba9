import pytest

from tests.support.engine import example, run_agent, upload
from tests.support.run_page import tickets


@pytest.fixture
def triaged(user, simulator):
    """A settled run of 60 rows, of which row 7 failed, with the simulator that answered it."""
    started = simulator(poison="POISON")
    run = run_agent(user, example("triage"), {"tickets": upload(user, "tickets.csv", tickets(60, poisoned=[7]))})
    run.simulator = started
    return run
