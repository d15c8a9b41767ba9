"""A frame's column, read as numbers, dates, times or text, with errors that say where a cell is.

Python reads each different cell once, and DuckDB carries what it found to the rows.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from designer.errors import UserError
from designer.formats.values import ColumnReading, Kind, Uncertain, is_placeholder
from designer.formats.values.matching import loose_key, same_keys
from designer.formats.values.ordering import rank, rank_as_text
from runs.steps.table.frame import Column, Frame, Remarks
from runs.steps.table.plain import CODE, NUMBER, Plain, plain_reading

_NOT_A_SPACE = r"[^\s\pZ\x0b\x1c-\x1f\x85]"  # as `str.strip` has it


def split_choices(cell: str) -> list[str]:
    """The distinct values of a `multi_choice` cell."""
    return list(dict.fromkeys(part.strip() for part in cell.split("; ")))


def filled(cell: str) -> str:
    """SQL for whether a cell holds more than spaces."""
    return f"regexp_matches({cell}, '{_NOT_A_SPACE}')"


@dataclass(frozen=True)
class ColumnValues:
    frame: Frame
    column: Column

    @classmethod
    def of(cls, frame: Frame, name: str) -> "ColumnValues":
        return cls(frame, frame.column(name))

    @property
    def cell(self) -> str:
        return self.column.cell

    def distinct(self, where: str = "true") -> Iterator[str]:
        """In order of first appearance."""
        rows = f"FROM {self.frame.table} WHERE {where} GROUP BY ALL ORDER BY min(rowid)"
        return (cell for (cell,) in self.frame.db.stream(f"SELECT {self.cell} {rows}"))

    @cached_property
    def reading(self) -> ColumnReading:
        return ColumnReading(self.distinct(), self.column.conventions)

    @cached_property
    def plain(self) -> Plain | None:
        return plain_reading(self.frame, self.column)

    def lookup(self, values: dict[str, str]) -> str:
        return self.frame.db.lookup(self.cell, values)

    def among(self, cells: Iterable[str]) -> str:
        return self.frame.db.among(self.cell, cells)

    def order(self, remarks: Remarks, *, descending: bool, as_text: bool = False) -> tuple[str, str]:
        """SQL for each row's place in the column's order, and the direction in which places count."""
        if self.plain and (not as_text or self.plain.kind in ("code", "words")):
            return self.plain.value, "DESC NULLS LAST" if descending else "NULLS LAST"
        if as_text:
            places = rank_as_text(list(self.distinct()), descending=descending).places
        else:
            places = self._ranks(remarks, descending)
        return self.lookup({cell: str(place) for cell, place in places.items()}) + "::INTEGER", ""

    def _ranks(self, remarks: Remarks, descending: bool) -> dict[str, int]:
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

    def key(self, match: str = "exact") -> str:
        """SQL that is equal for the cells that are the same key, and empty for an empty one."""
        cell = self.cell
        # Plain text is its own key, unless it may be a date.
        may_be_a_date = rf"regexp_matches({cell}, '\d') AND length(trim({cell})) <= 60"
        may_be_a_date += f" AND NOT regexp_full_match({cell}, '{NUMBER}|{CODE}')"
        odd = f"regexp_matches({cell}, '[^ -~]') OR ({may_be_a_date})"
        # Keys repeat, so each is tested once. DuckDB would test every row if it saw the cell itself in the group.
        each = f"SELECT min({cell}) AS {cell}, min(rowid) AS r FROM {self.frame.table} t GROUP BY t.{cell}"
        cells = self.frame.db.stream(
            f"SELECT {cell} FROM ({each}) WHERE {odd if match == 'exact' else 'true'} ORDER BY r"
        )
        with self.locating():
            keys = same_keys((text for (text,) in cells), self.column.conventions)
        if match == "loose":
            keys = {cell: loose_key(key) for cell, key in keys.items()}
        changed = {cell: key for cell, key in keys.items() if key != cell.strip(" ")}
        return f"coalesce({self.lookup(changed)}, trim({cell}, ' '))"

    def first_row(self, cell: str) -> int | None:
        number: int | None = self.frame.db.value(
            f"SELECT min({self.frame.number}) FROM {self.frame.table} WHERE {self.cell} = ?", cell
        )
        return number

    def where(self, cell: str) -> str:
        row = self.first_row(cell)
        place = f" in row {row:,} of {self.frame.name}, column “{self.column.name}”," if row else ""
        return f"“{cell[:80]}”{place}"

    def fault(self, cell: str, problem: str) -> UserError:
        return UserError(f"{self.where(cell)} {problem}")

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Says where an uncertain cell is, if it is in this column."""
        try:
            yield
        except Uncertain as doubt:
            if self.first_row(doubt.cell):
                raise self.fault(doubt.cell, doubt.problem) from None
            raise
