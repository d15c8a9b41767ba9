import pytest

from tests.access.test_sharing import shared
from tests.support.agents import agent, question


@pytest.fixture(autouse=True)
def _with_a_database_and_no_worker(db, no_worker):
    pass


@pytest.fixture
def saved(user):
    """An agent that needs no model, which everyone may edit."""
    return shared(agent(question(), inputs={"file": "file", "region": "text"}), user, "edit")


@pytest.fixture
def root(settings, tmp_path):
    settings.WATCH_ROOT = str(tmp_path / "watched")
    (tmp_path / "watched" / "inbox").mkdir(parents=True)
    return tmp_path / "watched"


@pytest.fixture
def mail_on(settings, user, transactional_db):
    settings.EMAIL_HOST, user.email = "127.0.0.1", "admin@example.com"
    user.save()
