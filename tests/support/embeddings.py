"""Embeddings are off in tests, unless one of these fixtures is used. Each gives the variables for a child process."""

import os
import shutil

import pytest

from designer.connections.embedding import vectors_folder
from designer.llm.embeddings import sources
from tests.support.local_model import skip_unless_asked_to_download


@pytest.fixture
def simulated_embeddings(monkeypatch):
    """From the simulator that the test starts. Texts are near if they share words."""
    return _use("env:sim-embed", monkeypatch)


@pytest.fixture
def embedding_model(monkeypatch, pytestconfig):
    """The smallest real model, fetched once, for tests marked `local_model`."""
    if not sources.on_disk(sources.ENGLISH):
        skip_unless_asked_to_download(pytestconfig, sources.ENGLISH)
    try:
        sources.on_disk(sources.ENGLISH) or sources.download(sources.ENGLISH)
    except sources.NoEmbeddings as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return _use(sources.ENGLISH, monkeypatch)


def _use(name, monkeypatch):
    shutil.rmtree(vectors_folder(), ignore_errors=True)
    monkeypatch.setenv(sources.VARIABLE, name)
    return {sources.VARIABLE: name}
