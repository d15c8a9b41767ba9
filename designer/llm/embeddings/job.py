"""One list of texts on its way to vectors. Texts wait in a file, so memory doesn't grow with their number."""

import pickle
from array import array
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from designer import heavy
from designer.llm.embeddings.onnx_model import ModelFiles, OnnxModel
from designer.llm.embeddings.sources import NoEmbeddings
from designer.llm.embeddings.store import OtherSize, opened
from designer.llm.embeddings.vectors import pack

MOST_CHARACTERS = 4_000  # of a text. The rest would be cut off by most models

_REGISTERED_AT_ONCE = 10_000
_READ_AT_ONCE = 2_000
_WINDOW_CHARACTERS = 40_000  # a second or two of work, which is all that a stop loses


@dataclass(frozen=True)
class Job:
    store: Path
    result: Path

    @property
    def waiting(self) -> Path:
        return self.result.with_suffix(".texts")

    def plan(self, texts: Iterable[str], prefix: str, run: str) -> tuple["array[int]", int]:
        """The id of each text, and how many different ones have no vector yet."""
        ids, queued = array("q"), set[int]()
        prepared = (prefix + _prepared(text) for text in texts)
        with opened(self.store) as store, self.waiting.open("wb") as waiting:
            while part := list(islice(prepared, _REGISTERED_AT_ONCE)):
                heavy.report()
                ids.extend(known := store.register(part, run))
                new = store.missing(known) - queued
                pickle.dump({each: text for each, text in zip(known, part, strict=True) if each in new}, waiting)
                queued |= new
        return ids, len(queued)

    def windows(self, most_texts: int, most_characters: int) -> Generator[dict[int, str], None, None]:
        """The waiting texts by id, a few at a time."""
        window: dict[int, str] = {}
        characters = 0
        with self.waiting.open("rb") as waiting:
            while waiting.peek(1):
                for each, text in pickle.load(waiting).items():
                    if window and (len(window) == most_texts or characters + len(text) > most_characters):
                        yield window
                        window, characters = {}, 0
                    window[each] = text
                    characters += len(text)
        if window:
            yield window

    def compute(self, model: ModelFiles | OnnxModel, total: int) -> None:
        loaded = model if isinstance(model, OnnxModel) else OnnxModel(model)
        done = 0
        for window in self.windows(_READ_AT_ONCE, _WINDOW_CHARACTERS):
            heavy.report(done, total)
            if ids := self.still_missing(list(window)):
                self.save(ids, pack(loaded.embed([window[each] for each in ids])))
            done += len(window)

    def still_missing(self, ids: list[int]) -> list[int]:
        """Another run may be at work on the same texts."""
        with opened(self.store) as store:
            return sorted(store.missing(ids))

    def save(self, ids: list[int], packed: list[bytes]) -> None:
        try:
            with opened(self.store) as store:
                store.save(ids, packed)
        except OtherSize:
            raise NoEmbeddings(
                f"The embedding model now gives vectors of another size. To start afresh with it, delete {self.store}."
            ) from None

    def gather(self, ids: "array[int]") -> int:
        """Write the result. Returns the size of a vector."""
        with opened(self.store) as store, self.result.open("wb") as result:
            for start in range(0, len(ids), _READ_AT_ONCE):
                heavy.report()
                result.writelines(store.read(ids[start : start + _READ_AT_ONCE].tolist()))
            return store.size()


def _prepared(text: str) -> str:
    # Providers refuse an empty text, and tokenizers half of a surrogate pair.
    return text.strip()[:MOST_CHARACTERS].encode(errors="replace").decode() or "-"
