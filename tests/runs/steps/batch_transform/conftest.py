import pytest

from tests.support.engine import example, run_agent, upload


@pytest.fixture
def batch(user, transactional_db):
    """Run the triage agent on a file's content, with the given settings in place of its own."""

    def run(content, options=None, name="tickets.csv", **settings):
        document = example("triage")
        document["steps"][0] |= settings
        return run_agent(user, document, {"tickets": upload(user, name, content)}, **(options or {}))

    return run
