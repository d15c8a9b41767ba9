"""A review that is under way: the table's rows, and what has been decided and edited so far."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from django.contrib.auth.models import User
from django.db.models import Max

from designer.definition.values import fingerprint
from designer.errors import Conflict, UserError
from designer.files.stored_tables import store_table
from designer.models import StoredFile
from designer.wording import clipped, counted
from runs.engine.answers import table_to_review
from runs.models import RowMark, Run
from runs.shapes import AskedQuestion
from runs.steps.question.limits import check_size
from runs.steps.question.reviewed import ReviewedRow, checked_cell, may_add_rows
from runs.steps.question.rows import write_reviewed


@dataclass(frozen=True)
class RowUnderReview:
    number: int
    before: list[str] | None  # None for a row that the reviewer added
    cells: list[str]
    decision: str

    @property
    def is_edited(self) -> bool:
        return self.cells != self.before

    @property
    def is_touched(self) -> bool:
        return bool(self.decision) or self.is_edited


class Progress:
    """Whoever changes it holds the run's row."""

    def __init__(self, run: Run, question: AskedQuestion) -> None:
        self.run, self.question, self.columns = run, question, question["columns"]
        self.table = table_to_review(question)
        self._marks = run.row_marks.filter(key=question["key"])

    @cached_property
    def _originals(self) -> list[list[str]]:
        return list(self.table.rows())

    def rows(self) -> list[RowUnderReview]:
        decisions = dict(self._marks.values_list("number", "decision"))
        edits = dict(self._marks.exclude(edits={}).values_list("number", "edits"))
        return [self._row(number, decisions.get(number, ""), edits.get(number, {})) for number in self._numbers()]

    def _numbers(self) -> range:
        return range(1, max(self.table.info.rows, self._marks.aggregate(last=Max("number"))["last"] or 0) + 1)

    def _row(self, number: int, decision: str, edits: dict[str, str]) -> RowUnderReview:
        before = self._originals[number - 1] if number <= len(self._originals) else None
        cells = before or [""] * len(self.columns)
        if edits:
            cells = [edits.get(column["name"], cell) for column, cell in zip(self.columns, cells, strict=True)]
        return RowUnderReview(number, before, cells, decision)

    def decide(self, decisions: Mapping[int, str]) -> None:
        self._save([self._mark(number, decision) for number, decision in decisions.items()], "decision")

    def _save(self, marks: list[RowMark], *fields: str) -> None:
        present = self._numbers()
        marks = [mark for mark in marks if mark.number in present]
        changed, unique = [*fields, "changed_at"], ["run", "key", "number"]
        RowMark.objects.bulk_create(marks, 500, update_conflicts=True, update_fields=changed, unique_fields=unique)

    def _mark(self, number: int, decision: str = "") -> RowMark:
        step, key = self.question["step"], self.question["key"]
        return RowMark(run=self.run, step=step, key=key, number=number, decision=decision)

    def edit(self, number: int, at: int, text: str, was: str) -> None:
        """`was` is what the reviewer saw in the cell, which someone else may have changed since."""
        if number not in self._numbers() or at >= len(self.columns) or not self.columns[at]["editable"]:
            raise UserError("That cell can't be edited.")
        mark = self._marks.filter(number=number).first() or self._mark(number)
        row = self._row(number, mark.decision, mark.edits)
        if was != row.cells[at] != text:
            raise Conflict(f"This cell has become “{clipped(row.cells[at], 200)}” meanwhile. Save again to replace it.")
        column, before = self.columns[at], row.before[at] if row.before else ""
        if text == before:
            mark.edits.pop(column["name"], None)
        else:
            mark.edits[column["name"]] = checked_cell(column, text, self.table.info.decimal_comma)
        mark.save()

    def mark_like(self, row: RowUnderReview, model: RowUnderReview) -> RowMark | None:
        """An unsaved mark that does to `row` what was done to `model`, or None if an edit is not allowed here."""
        mark = self._mark(row.number, model.decision)
        for column, before, after in zip(self.columns, row.before or [], model.cells, strict=True):
            if before == after:
                continue
            if not column["editable"]:
                return None
            try:
                mark.edits[column["name"]] = checked_cell(column, after, self.table.info.decimal_comma)
            except UserError:
                return None
        return mark

    def adopt(self, marks: list[RowMark]) -> dict[int, str]:
        """Saves those whose rows are still untouched. Returns what `disown` needs to take them back."""
        touched = set(self._marks.made().values_list("number", flat=True))
        marks = [mark for mark in marks if mark.number not in touched]
        self._save(marks, "decision", "edits")
        return {mark.number: _stamp(mark) for mark in marks}

    def disown(self, adopted: Mapping[int, str]) -> None:
        """A row that somebody has changed since stays as it is."""
        unchanged = [mark.number for mark in self._marks if adopted.get(mark.number) == _stamp(mark)]
        self._save([self._mark(number) for number in unchanged], "decision", "edits")

    def add_row(self) -> None:
        if not may_add_rows(self.columns):
            raise UserError("Rows can be added only where every column may be edited.")
        number = len(self._numbers()) + 1
        check_size("The table", number)
        self._mark(number, "approve").save()

    def answer(self, seen: str, user: User) -> str | StoredFile:
        """One word if that says it all, and otherwise the edited table."""
        rows = self.rows()
        if seen != version_of(rows):
            raise Conflict("The rows were changed elsewhere meanwhile. Look over them, and finish again.")
        rows = [row for row in rows if row.before or any(map(str.strip, row.cells))]
        if left := sum(not row.decision for row in rows):
            raise UserError(f"Approve or reject each row first: {counted(left, 'row')} to go.")
        if len({row.decision for row in rows}) == 1 and not any(row.is_edited for row in rows):
            return rows[0].decision
        reviewed = [ReviewedRow(row.number, row.before, row.cells, row.decision) for row in rows]
        with TemporaryDirectory() as folder:
            written = write_reviewed(Path(folder) / "answer.csv", self.table, reviewed)
            name = f"{PurePosixPath(self.table.name).stem}-edited.csv"
            return store_table(written, name, owner=user, kind=StoredFile.Kind.WORKING)


def _stamp(mark: RowMark) -> str:
    return fingerprint(mark.decision, mark.edits)[:8]


def version_of(rows: list[RowUnderReview]) -> str:
    return fingerprint([(row.number, row.decision, row.is_edited and row.cells) for row in rows])
