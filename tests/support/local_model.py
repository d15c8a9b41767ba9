"""The real local model, for tests marked `local_model`."""

import os

import pytest

from designer.errors import UserError
from designer.llm.local.catalog import DEMO


@pytest.fixture
def local_model(monkeypatch):
    """Makes the small demo model the default, fetching it once. Gives the variables for a child process."""
    from designer.llm.local.download import obtain

    try:
        obtain(DEMO, lambda *_: None)
    except UserError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    monkeypatch.setenv("BRANCHLINE_LOCAL_MODEL", DEMO.name)
    return {"BRANCHLINE_LOCAL_MODEL": DEMO.name}
