"""A frame's column, read as numbers, dates, times or text, with errors that say where a cell is."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from designer.errors import UserError
from designer.formats.values import ColumnReading, Kind, Uncertain, is_placeholder
from designer.formats.values.matching import same_keys
from designer.formats.values.ordering import rank
from runs.steps.table.frame import Cells, Column, Frame, Remarks


def split_choices(cell: str) -> list[str]:
    """The distinct values of a `multi_choice` cell."""
    return list(dict.fromkeys(part.strip() for part in cell.split("; ")))


@dataclass(frozen=True)
class ColumnValues:
    table: str
    column: Column
    cells: Cells

    @classmethod
    def of(cls, frame: Frame, name: str) -> "ColumnValues":
        return cls.at(frame, frame.position(name))

    @classmethod
    def at(cls, frame: Frame, position: int) -> "ColumnValues":
        return cls(frame.name, frame.columns[position], frame.cells[position])

    @cached_property
    def reading(self) -> ColumnReading:
        return ColumnReading(self.cells.tolist(), self.column.conventions)

    def ranks(self, remarks: Remarks, *, descending: bool) -> dict[str, int]:
        """Each cell's place in the column's order."""
        with self.locating():
            places, unread = rank(self.reading, descending=descending)
        name, kinds = self.column.name, {meaning.key.kind: cell for cell, meaning in self.reading.meanings.items()}
        if unread and min(kinds) < Kind.TEXT:
            remarks.warnings.append(
                f"{self.where(unread)} isn't {min(kinds).noun} like others in its column, so its place in the order "
                "may be wrong. Correct it, filter it out, or sort as text."
            )
        elif unread:
            remarks.warnings.append(
                f"{self.where(unread)} looks like a number, but can't be read as one. The column was put in order by "
                "the digits in its cells, from the left. Write plain numbers, or sort as text."
            )
        elif Kind.TEXT in kinds and min(kinds) < Kind.TEXT and is_placeholder(kinds[Kind.TEXT]):
            remarks.notes.append(f"Text in “{name}”, such as “{kinds[Kind.TEXT]}”, comes after its numbers and dates.")
        return places

    def keys(self) -> Cells:
        """The cells, each spelled like the first that is the same key."""
        with self.locating():
            return self.cells.map(same_keys(self.cells.tolist(), self.column.conventions).__getitem__)

    def where(self, cell: str) -> str:
        rows = self.cells.index[self.cells == cell]
        place = f" in row {rows.min():,} of {self.table}, column “{self.column.name}”," if len(rows) else ""
        return f"“{cell[:80]}”{place}"

    def fault(self, cell: str, problem: str) -> UserError:
        return UserError(f"{self.where(cell)} {problem}")

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Says where an uncertain cell is, if it is in this column."""
        try:
            yield
        except Uncertain as doubt:
            if (self.cells == doubt.cell).any():
                raise self.fault(doubt.cell, doubt.problem) from None
            raise
