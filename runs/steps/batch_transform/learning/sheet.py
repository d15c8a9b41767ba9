"""A table's distinct rows, with the model's answers so far. Cells stay on disk, and only numbers are in memory."""

import asyncio
import hashlib
from array import array
from collections.abc import Iterator

import numpy as np

from designer.definition.columns import Column
from runs.steps.batch_transform.feeding import Feeder, next_chunk
from runs.steps.batch_transform.items import Outcome
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.keeping import Kept
from runs.steps.batch_transform.learning.records import Covered
from runs.steps.batch_transform.ledger import Ledger
from runs.steps.batch_transform.source import Numbered
from runs.steps.contract.context import StepContext
from runs.steps.learning.features import Array
from runs.steps.learning.teaching import NO_ANSWER, UNASKED, rows_allowed
from runs.steps.spool import Spool
from runs.steps.typed_values import cell_text

_KEYS_AT_ONCE = 2_000


class Sheet:
    """It stands between the feeder and the ledger, and so sees each answer. Making one reads the whole table."""

    def __init__(self, job: Job, spool: Spool, ledger: Ledger, kept: Kept, ctx: StepContext) -> None:
        assert job.step.learn
        self.job, self.ledger, self.promised = job, ledger, job.step.learn.agreement
        self._spool, self._kept, self._ctx = spool, kept, ctx
        self.feeder = Feeder(job, ctx, self, kept)
        keys, self._places, checked = bytearray(), array("q"), []
        for number, cells in job.source.rows():
            keys += job.row_key(number, sent := job.sent_cells(cells)).encode()
            if job.examples and job.examples.includes(sent):
                checked.append(number - 1)
            self._places.append(spool.add(cells))
        # The keys cover the model and its instructions too, so an audit is never continued with another model.
        self.identity = f"{hashlib.sha256(keys).hexdigest()} {self.promised}"
        row_keys = np.frombuffer(keys, "S32")
        _, first, by_key = np.unique(row_keys, return_index=True, return_inverse=True)
        # Items are in the file's order, which stays the same when the default model changes and the keys with it.
        self._first, self._item_of, self.weights = np.unique(first[by_key], return_inverse=True, return_counts=True)
        self._keys, self._checked = row_keys[self._first], self._item_of[checked]
        self.labels = np.full((len(self._keys), len(job.step.columns)), UNASKED, np.int32)
        self.is_learned = np.zeros(len(self._keys), bool)
        self._numbers = [_numbered(column) for column in job.step.columns]

    @property
    def names(self) -> list[list[str]]:
        return [list(numbers) for numbers in self._numbers]

    @property
    def covered(self) -> Covered:
        return Covered(self._keys.astype("S16"), self.weights)

    @property
    def unasked(self) -> Array:
        return np.equal(self.labels[:, 0], UNASKED) & ~self.is_learned

    @property
    def unanswered_rows(self) -> int:
        return int(self.weights[self.labels[:, 0] == NO_ANSWER].sum())

    @property
    def allowed(self) -> int:
        """How many learned rows may differ. A row without an answer doesn't agree, so it uses up one of them."""
        return rows_allowed(self.promised, len(self._places)) - self.unanswered_rows

    def sent_cells(self, item: int) -> list[str]:
        return self.job.sent_cells(self._spool.read(self._places[self._first[item]]))

    def renumbered(self, names: list[list[str]], labels: Array) -> Array:
        """Labels that an earlier attempt numbered by `names`, in this one's numbers."""
        columns = []
        for numbers, theirs, column in zip(self._numbers, names, labels.T, strict=True):
            ours = np.array([numbers.setdefault(name, len(numbers)) for name in theirs], np.int32)
            columns.append(np.where(column >= 0, ours[column.clip(min=0)], column))
        return np.stack(columns, axis=1)

    async def answered_before(self) -> Array:
        """Which items need no request, since this run or an earlier one has asked about them."""
        found = np.zeros(len(self._keys), bool)
        for part, keys in self._key_lists():
            known = await self.feeder.known(keys)
            found[part] = [key in known for key in keys]
        return found

    async def belongs_to_model(self) -> Array:
        """Which items this run has asked about, or is to ask again. What other runs have asked doesn't change it."""
        found = np.zeros(len(self._keys), bool)
        for part, keys in self._key_lists():
            own = self._kept.find(keys)
            found[part] = [key in own or key in self._kept.due for key in keys]
            await asyncio.sleep(0)
        found[self._checked] = True  # the model is shown a person's answer for these, which a guess would ignore
        return found

    async def ask(self, items: Array, *, taper: bool = False) -> None:
        """Settles all the rows of those of these items that are still unasked."""
        await self.feeder.feed(self._rows_of(items[self.unasked[items]]), taper=taper)

    async def fill(self, names: list[list[str]], guesses: Array) -> None:
        """Gives every unasked row its guess."""
        rows = self._rows_of(np.flatnonzero(self.unasked))
        while chunk := await asyncio.to_thread(next_chunk, rows):
            for row in chunk:
                item = self._item_of[row[0] - 1]
                line = [labels[number] for labels, number in zip(names, guesses[item], strict=True)]
                self.add([row], Outcome([[*line]], None, self._keys[item].decode(), learned=True))
            await self._ctx.rows.catch_up()

    # What the feeder calls

    def filled_by_hand(self, number: int) -> bool:
        return self.ledger.filled_by_hand(number)

    def add(self, rows: list[Numbered], outcome: Outcome) -> None:
        self.ledger.add(rows, outcome)
        item = self._item_of[rows[0][0] - 1]
        if outcome.learned:
            self.is_learned[item] = True
        elif outcome.lines:
            pairs = zip(self._numbers, outcome.lines[0], strict=True)
            self.labels[item] = [numbers.setdefault(cell_text(value), len(numbers)) for numbers, value in pairs]
        elif self.labels[item, 0] == UNASKED:
            self.labels[item] = NO_ANSWER

    def _rows_of(self, items: Array) -> Iterator[Numbered]:
        chosen = np.zeros(len(self._keys), bool)
        chosen[items] = True
        for index in map(int, np.flatnonzero(chosen[self._item_of])):
            yield index + 1, self._spool.read(self._places[index])

    def _key_lists(self) -> Iterator[tuple[slice, list[str]]]:
        for start in range(0, len(self._keys), _KEYS_AT_ONCE):
            part = slice(start, start + _KEYS_AT_ONCE)
            yield part, [key.decode() for key in self._keys[part].tolist()]


def _numbered(column: Column) -> dict[str, int]:
    return {
        name: number
        for number, name in enumerate(dict.fromkeys(column.choices if column.type == "choice" else ["true", "false"]))
    }
