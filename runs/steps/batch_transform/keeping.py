"""The answers that this run already holds. A rerun of the batch prefers them to the shared cache."""

import marshal
import sqlite3
from collections.abc import Container, Iterable
from contextlib import suppress

from designer.definition.columns import LEARNED, MODEL
from designer.errors import UserError
from designer.wording import counted
from runs.steps.batch_transform.items import Item, Outcome
from runs.steps.batch_transform.job import Job
from runs.steps.contract.context import StepContext
from runs.steps.contract.rows import OwnRow


class Kept:
    """Indexed by key in a scratch file, since there may be millions."""

    def __init__(self, job: Job, ctx: StepContext) -> None:
        self._job, self._ctx = job, ctx
        self._index: sqlite3.Connection | None = None
        self.again: dict[int, str] = {}  # the rows to ask again, with each one's previous request
        self.due: dict[str, bool] = {}  # the keys of those still to ask, and whether their rows were filled
        self._learned: dict[str, Outcome] = {}  # what learned rows fall back on, if asking about them fails
        self._unchanged: list[tuple[int, str]] = []

    def close(self) -> None:
        if self._index:
            self._index.close()

    async def load(self) -> None:
        own = self._ctx.rows
        if not (versions := await own.versions()):
            return
        wanted, chosen = await own.asked_again(), []
        for place, version in enumerate(versions):
            async for rows in own.chunks(version):
                if own.is_this(version):
                    # The keys are recomputed, since they include the model, and the default model may have changed.
                    rows = list(map(self._keyed_afresh, rows))
                    chosen += [row.record for row in rows if wanted.get(row.record.number) == row.record.request]
                if self._job.step.learn:
                    rows = await self._answered_by_model(rows, wanted if own.is_this(version) else {})
                borrowed = str(version.run) != self._ctx.run_id
                self._put([await self._entry(row, place, borrowed) for row in rows if row.given is not None])
        for record in chosen:
            self.again[record.number] = record.request
            held = self.find([record.key]).get(record.key)
            if held is None or held.request == record.request:  # otherwise an identical row has the new answer
                self.due[record.key] = self.due.get(record.key) or not record.error

    async def _answered_by_model(self, rows: list[OwnRow], wanted: Container[int]) -> list[OwnRow]:
        """Without their `answered_by`."""
        # Undoing a correction gives what the cell held when it was made, and that may have been a learned label.
        cached = await self._ctx.saved_answers([row.record.key for row in rows if row.corrected])
        found = []
        for row in rows:
            *cells, answered_by = row.given[0] if row.given else [""]
            key = row.record.key
            if answered_by == LEARNED and row.record.number in wanted:
                self._learned[key] = Outcome([[*cells]], None, key, learned=True)
            elif answered_by == MODEL:
                is_same = row.corrected and key in cached and cached[key].request == row.record.request
                found.append(row._replace(given=cached[key].value["lines"] if is_same else [cells]))
        return found

    def _keyed_afresh(self, row: OwnRow) -> OwnRow:
        key = self._job.row_key(row.record.number, self._job.sent_cells(row.record.cells))
        return row._replace(record=row.record._replace(key=key))

    async def _entry(self, row: OwnRow, place: int, borrowed: bool) -> tuple[str, Outcome]:
        record, warning = row.record, row.record.warning
        if warning is None and self._job.of_documents:  # stored before rows kept their warnings
            warning = await self._unread_pages(record.cells[0])
        outcome = Outcome(row.given or [], None, record.key, record.request, record.reused or borrowed, warning or "")  # type: ignore[arg-type]
        # Request ids start with their time, so among identical rows the newest answer wins.
        return f"{place:09} {record.request:32} {not row.corrected}", outcome

    async def _unread_pages(self, name: str) -> str:
        warnings = []
        for file in (file for file in self._job.source.documents if file.name == name):
            with suppress(UserError):
                warnings.append((await self._ctx.read_document(file)).unread_warning(name))
        return " ".join(filter(None, warnings))

    def _put(self, ranked: Iterable[tuple[str, Outcome]]) -> None:
        if not self._index:
            self._index = sqlite3.connect(self._ctx.scratch_path())
            self._index.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            self._index.execute("CREATE TABLE kept (key PRIMARY KEY, rank, outcome)")
        self._index.executemany(
            "INSERT INTO kept VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE "
            "SET rank = excluded.rank, outcome = excluded.outcome WHERE excluded.rank > rank",
            [(outcome.key, rank, marshal.dumps(tuple(outcome))) for rank, outcome in ranked],
        )

    def find(self, keys: list[str]) -> dict[str, Outcome]:
        if not self._index:
            return {}
        found = self._index.execute(f"SELECT key, outcome FROM kept WHERE key IN ({','.join('?' * len(keys))})", keys)
        return {key: Outcome(*marshal.loads(outcome)) for key, outcome in found}

    def in_place_of(self, item: Item, outcome: Outcome) -> Outcome | None:
        """Call it when an item settles. If asking again failed, this returns the previous answer."""
        if item.key not in self.due:
            return None
        if self.due.pop(item.key) and outcome.error:
            self._unchanged += [(number, outcome.error) for number, _ in item.rows]
        if outcome.error and item.key in self._learned:
            self._put([("", self._learned[item.key])])
        if outcome.error:
            return self.find([item.key]).get(item.key)
        self._put([("newest", outcome)])
        return None

    def finish(self) -> None:
        if self.again:
            self._ctx.rows.end_asking_again()
        if self._unchanged:
            number, reason = min(self._unchanged)
            stay = "it stays as it was" if len(self._unchanged) == 1 else "they stay as they were"
            self._ctx.warn(
                f"Asking again gave no answer for {counted(len(self._unchanged), 'row')}, so {stay}. "
                f"Row {number:,}: {reason}"
            )
