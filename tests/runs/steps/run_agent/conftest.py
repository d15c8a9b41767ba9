import pytest

from tests.support.outside import desk  # noqa: F401


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("designer.backoff.FIRST_WAIT", 0.001)
