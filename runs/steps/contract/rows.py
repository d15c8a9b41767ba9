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
    # NAME_match describes the model's answer, so it is out of date once a person corrects the value.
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
    """One version of a step's rows: those for one set of inputs, in this run or in its rehearsal."""

    run: UUID
    span: str
    columns: list[dict[str, Any]]


class OwnRow(NamedTuple):
    record: AnsweredRow
    given: list[list[str]] | None  # the model's answer, without people's corrections; None if it gave none
    corrected: bool


class RowBook(Protocol):
    """`ctx.rows`. The rows that it records belong to the run, and survive changes to the shared answer cache."""

    def record(self, row: AnsweredRow) -> None: ...

    async def catch_up(self) -> None:
        """Backpressure: call it between rows, so that unwritten rows never pile up in memory."""

    async def versions(self) -> list[Version]:
        """If two versions hold an answer to the same question, the later version wins."""

    def is_this(self, version: Version) -> bool: ...

    def chunks(self, version: Version) -> AsyncIterator[list[OwnRow]]: ...

    async def asked_again(self) -> dict[int, str]:
        """The rows that a person wants asked again, as row number to previous request id."""

    def end_asking_again(self) -> None: ...

    async def corrections(self) -> Corrections:
        """Cells that people changed."""

    async def corrected_earlier(self) -> list[CorrectedRow]:
        """Rows that people changed when this step ran on other inputs."""

    async def supersede_earlier(self, places: Mapping[CorrectedRow, int]) -> None:
        """Move those rows' corrections to this version, under their new row numbers."""

    def drop_corrections(self, number: int) -> None:
        """Takes effect in the same commit that saves the row's new answer."""
