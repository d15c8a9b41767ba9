"""Embeddings in a file, a byte to each number, and read a part at a time so that a million fit in little memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_BLOCK_NUMBERS = 2**22


def pack(vectors: Floats) -> list[bytes]:
    """Only the direction is kept, so each vector is scaled to use the whole range of a byte."""
    largest = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-12)
    return [row.tobytes() for row in np.rint(vectors / largest * 127).astype(np.int8)]


@dataclass(frozen=True)
class Vectors:
    """One for each text, in order. It holds only a path, so it can be passed to a child process."""

    path: Path
    count: int
    size: int  # of each vector
    model: str  # for people to read
    space: str  # vectors can be compared only if this is the same

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice | Sequence[int] | NDArray[np.integer[Any]]) -> Floats:
        """A matrix with a unit-length vector in each row."""
        with self.path.open("rb", buffering=0) as file:
            if isinstance(rows, slice) and rows.step is None:
                start, stop, _ = rows.indices(self.count)
                count = max(0, stop - start)
                packed = np.fromfile(file, np.int8, count * self.size, offset=start * self.size)
            else:
                everyone = range(self.count)
                places = everyone[rows] if isinstance(rows, slice) else [everyone[row] for row in rows]
                count, parts = len(places), bytearray()
                for place in places:
                    file.seek(place * self.size)
                    parts += file.read(self.size)
                packed = np.frombuffer(parts, np.int8)
        matrix = packed.reshape(count, self.size).astype(np.float32)
        matrix /= np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(min=1)[:, None]
        return matrix

    def blocks(self) -> Iterator[tuple[int, Floats]]:
        """All of them, about 16 MB at a time, each block with the place of its first row."""
        rows = _BLOCK_NUMBERS // max(1, self.size)
        for start in range(0, self.count, rows):
            yield start, self[start : start + rows]
