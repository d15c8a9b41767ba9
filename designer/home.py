"""The data folder, and the secret that lives in it."""

import os
import secrets
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    home = Path(os.environ.get("BRANCHLINE_HOME") or user_data_path("branchline", appauthor=False))
    home = home.expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        message = f"Branchline can't use {home} as its data folder: {error.strerror}. Set BRANCHLINE_HOME to another."
        raise SystemExit(message) from None
    return home


def secret_key(home: Path) -> str:
    if given := os.environ.get("BRANCHLINE_SECRET_KEY"):
        return given
    path = home / "secret-key"
    if not path.exists():
        # Several processes may start at once in a new folder, and all must end up with the same key.
        from filelock import FileLock

        with FileLock(home / "secret-key.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text().strip()
