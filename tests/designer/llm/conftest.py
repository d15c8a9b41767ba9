from contextlib import ExitStack

import pytest

from designer.llm import habits, pacing
from tests.support.endpoint import running_endpoint


@pytest.fixture(autouse=True)
def _fresh_and_quick(monkeypatch):
    """Ports are reused, and what was learnt about one test's server must not reach the next."""
    monkeypatch.setattr(habits, "_known", {})
    monkeypatch.setattr(pacing, "_pacers", {})
    monkeypatch.setattr("designer.backoff.FIRST_WAIT", 0.001)
    monkeypatch.setattr("designer.backoff.LONGEST_WAIT", 0.02)


@pytest.fixture
def endpoint():
    with ExitStack() as stack:
        yield lambda *replies: stack.enter_context(running_endpoint(*replies))
