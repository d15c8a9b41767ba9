"""Values kept on disk and read back in another order, so that a slow row holds up neither memory nor other rows."""

import pickle
from pathlib import Path
from typing import Any, Self


class Spool:
    def __init__(self, path: Path) -> None:
        self._path, self._stream, self._end = path, path.open("w+b"), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._stream.close()
        finally:
            self._path.unlink(missing_ok=True)

    def add(self, value: Any) -> int:
        """Gives the place to read it from. All adding comes before any reading."""
        data = pickle.dumps(value)
        place = self._end
        self._end += self._stream.write(len(data).to_bytes(4) + data)
        return place

    def read(self, place: int) -> Any:
        self._stream.seek(place)
        return pickle.loads(self._stream.read(int.from_bytes(self._stream.read(4))))
