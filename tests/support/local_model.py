"""The real local model, for tests marked `local_model`."""

import os

import pytest

from designer.errors import UserError
from designer.llm.local.catalog import DEMO, on_disk


def skip_unless_asked_to_download(config, name):
    """A plain `pytest` uses a model that is there already, but doesn't fetch one unasked."""
    if not (os.environ.get("CI") or "local_model" in config.option.markexpr):
        pytest.skip(f"{name} is not on this machine. `uv run pytest -m local_model` downloads it.")


@pytest.fixture
def local_model(monkeypatch, pytestconfig):
    """Makes the small demo model the default, fetching it once. Gives the variables for a child process."""
    from designer.llm.local.download import obtain

    if not on_disk(DEMO):
        skip_unless_asked_to_download(pytestconfig, DEMO.name)
    try:
        obtain(DEMO, lambda *_: None)
    except UserError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    monkeypatch.setenv("BRANCHLINE_LOCAL_MODEL", DEMO.name)
    return {"BRANCHLINE_LOCAL_MODEL": DEMO.name}
