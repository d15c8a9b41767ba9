import pytest

from tests.support.engine import run_agent, triage, upload


@pytest.fixture
def batch(user, transactional_db):
    """Run the triage agent on a file's content, with the given settings in place of its own."""

    def run(content, options=None, name="tickets.csv", **settings):
        return run_agent(user, triage(**settings), {"tickets": upload(user, name, content)}, **(options or {}))

    return run
