import shutil
import tempfile
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class AtomicFileStorage(FileSystemStorage):
    """A blob appears whole or not at all, so that a crash or a full disk never leaves half of one under its hash."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: "File[Any]") -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.location, prefix="incoming-") as folder:
            draft = Path(folder) / target.name
            with draft.open("wb") as stream:
                content.seek(0)
                shutil.copyfileobj(content, stream)
            draft.replace(target)
        return name
