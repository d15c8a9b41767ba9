"""The files through which Branchline's processes and the model's process find each other.

Presence is a held file lock, which the operating system frees however its holder ends.
"""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from designer.llm.types import Json


def lock(path: Path) -> FileLock:
    return FileLock(path, timeout=0, thread_local=False)


def is_held(path: Path) -> bool:
    try:
        with lock(path):
            return False
    except Timeout:
        return True


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def server_lock(self) -> Path:
        return self.path / "server.lock"

    @property
    def log(self) -> Path:
        return self.path / "server.log"

    def has_users(self) -> bool:
        for path in self.path.glob("user-*.lock"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime < 1 or is_held(path):  # a new one may not be locked yet
                    return True
                path.unlink()
        return False

    def read_state(self) -> Json:
        try:
            return dict(json.loads((self.path / "state.json").read_bytes()))
        except (OSError, ValueError):
            return {}

    def write_state(self, state: Json) -> None:
        draft = self.path / "state.new"
        draft.touch(mode=0o600)  # it holds the server's key
        draft.write_text(json.dumps(state))
        for _ in range(50):
            with suppress(PermissionError):  # Windows refuses while another process is reading
                draft.replace(self.path / "state.json")
                return
            time.sleep(0.02)
