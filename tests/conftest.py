import itertools
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from django.db.models.signals import post_migrate
from hypothesis import settings as hypothesis_settings

from tests.support.simulator import running_simulator

pytest_plugins = [
    "tests.support.scheduling",
    "tests.support.server",
    "tests.support.browser",
    "tests.support.local_model",
    "tests.support.embeddings",
]

hypothesis_settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
hypothesis_settings.register_profile("long", max_examples=10_000, deadline=None)
hypothesis_settings.load_profile("quick")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup):
    """Django would write its permissions and content types again after each test's flush. Branchline reads neither."""
    from django.contrib.contenttypes.management import create_contenttypes

    assert post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    assert post_migrate.disconnect(create_contenttypes)


@pytest.fixture
def user(django_user_model):
    return django_user_model.objects.create_superuser("admin")


@pytest.fixture
def stranger(user, django_user_model):
    return django_user_model.objects.create_user("stranger")


@pytest.fixture
def signed_in(client, user):
    client.force_login(user)
    return client


@pytest.fixture
def no_worker(monkeypatch):
    """A queued run stays queued, until the test carries it out."""
    monkeypatch.setattr("runs.engine.queue.wake_worker", lambda *arguments: None)


@pytest.fixture
def simulator(tmp_path, monkeypatch):
    """Call it with the simulator's flags. The last one started is the default connection."""
    numbers = itertools.count(1)
    with ExitStack() as stack:

        def start(**options):
            started = stack.enter_context(running_simulator(tmp_path / f"requests-{next(numbers)}.jsonl", **options))
            for name, value in started.env.items():
                monkeypatch.setenv(name, value)
            return started

        yield start


@pytest.fixture(scope="session")
def public_data():
    """Other people's files, which are kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The public test data is not in ../shared/data.")
    return folder


@pytest.fixture
def free_port():
    """A loopback port that is ours for the test, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
