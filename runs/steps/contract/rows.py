"""The bookkeeping of a step that works row by row: the rows that it has done, and people's corrections of them."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from designer.definition.columns import Column
from runs.journal.records import AnsweredRow

# By row number, then by output line and new column.
Corrections = dict[int, dict[tuple[int, int], str]]


class CorrectedRow(NamedTuple):
    batch: str
    number: int
    cells: tuple[str, ...]
    key: str | None  # of its answer; None if the model gave none
    key_is_shared: bool


def with_corrections(
    given: Sequence[Sequence[str]], corrections: Mapping[tuple[int, int], str], columns: Sequence[Column]
) -> list[list[str]]:
    lines = [list(line) for line in given] or [[""] * len(columns)]
    # NAME_match describes the model's answer, and doesn't hold for what a person put in its place.
    matches = {
        (line, column + 1): "exact" if value else "none"
        for (line, column), value in corrections.items()
        if column < len(columns) and columns[column].type == "lookup"
    }
    for (line, column), value in {**matches, **corrections}.items():
        if line < len(lines) and column < len(lines[line]):
            lines[line][column] = value
    return lines


class Version(NamedTuple):
    """A step's rows for one set of inputs, in a run or in the rehearsal whose whole job that is."""

    run: UUID
    span: str
    columns: list[dict[str, Any]]


class OwnRow(NamedTuple):
    record: AnsweredRow
    given: list[list[str]] | None  # the model's answer, without people's corrections; None if it gave none
    corrected: bool


class RowBook(Protocol):
    """`ctx.rows`. What it records is the run's own, whatever becomes of the saved answers."""

    def record(self, row: AnsweredRow) -> None: ...

    async def catch_up(self) -> None:
        """Call it between rows, so that those waiting to be written never pile up in memory."""

    async def versions(self) -> list[Version]:
        """Where two of them hold an answer to the same question, the later one's counts."""

    def is_this(self, version: Version) -> bool: ...

    def chunks(self, version: Version) -> AsyncIterator[list[OwnRow]]: ...

    async def asked_again(self) -> dict[int, str]:
        """The rows that a person wants asked again: by each one's number, the request that it had."""

    def end_asking_again(self) -> None: ...

    async def corrections(self) -> Corrections:
        """Cells that people changed."""

    async def corrected_earlier(self) -> list[CorrectedRow]:
        """Rows that people changed when this step ran on other inputs."""

    async def supersede_earlier(self, places: Mapping[CorrectedRow, int]) -> None:
        """Take over those rows' corrections, under their new numbers."""

    def drop_corrections(self, number: int) -> None:
        """In the commit that saves the row's new answer."""
