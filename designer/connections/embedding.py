"""Settle which embedding model is meant, and where a person's vectors are kept. Nothing here touches the network."""

import os
import re
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from designer.connections.finding import find_model
from designer.errors import UserError
from designer.llm.embeddings.sources import ENGLISH, VARIABLE, NoEmbeddings
from designer.llm.target import ENVIRONMENT, Target
from designer.models.names import connection_in


def find_embedding_model() -> Target | Path | str:
    """A connection's model, a folder, a hub repository, or "" for the default. Raises NoEmbeddings."""
    name = os.environ.get(VARIABLE, "").strip()
    if name.lower() == "off":
        raise NoEmbeddings(f"Embeddings are turned off in {VARIABLE}.")
    if not name:
        return ""
    with suppress(RuntimeError, OSError):  # ~nobody, or a folder that may not be read
        if (folder := Path(name).expanduser()).is_dir():
            return folder.resolve()
    # The connection must be named in full: a mistyped one must not send texts to the default provider.
    if name.partition(":")[2] and (name.startswith(f"{ENVIRONMENT}:") or connection_in(name)):
        try:
            return find_model(name)
        except UserError as error:
            raise NoEmbeddings(f"The embedding model in {VARIABLE} can’t be used. {error}") from None
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        return name
    raise NoEmbeddings(
        f"{VARIABLE} is “{name}”, but there is no such folder or connection. Set it to a Hugging Face repository such "
        f"as {ENGLISH}, to a folder, or to CONNECTION:MODEL."
    )


def vectors_folder() -> Path:
    """It has a folder for each person, named by their id."""
    folder: Path = settings.HOME / "vectors"
    return folder
