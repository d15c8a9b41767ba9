"""Reading the table that a reviewer hands back, against the one that they were shown."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from designer.definition.columns import Column
from designer.definition.steps.question import DECISION
from designer.errors import UserError
from designer.formats.tables import Table, find_column, new_column_names, parse_number
from designer.formats.tables.columns import folded
from designer.formats.tables.guard import without_guard
from designer.limits import CELL_CHARACTERS
from designer.wording import clipped, counted
from runs.shapes import ReviewColumn
from runs.steps.contract.questions import VERDICTS
from runs.steps.question.limits import check_size
from runs.steps.typed_values import Rejected, read_cell


@dataclass(frozen=True)
class ReviewedRow:
    number: int  # in the table that was shown; an added row comes after its last
    before: list[str] | None  # None for an added row
    cells: list[str]
    decision: str

    def changes(self, columns: list[ReviewColumn]) -> Iterator[dict[str, Any]]:
        for column, before, after in zip(columns, self.before or [""] * len(columns), self.cells, strict=True):
            if before != after:
                yield {"row": self.number, "column": column["name"], "before": before, "after": after}


def decision_column(shown: Table) -> str:
    return new_column_names(shown.info.header, [DECISION])[0]


def may_add_rows(columns: list[ReviewColumn]) -> bool:
    return all(column["editable"] for column in columns)


def checked_cell(column: ReviewColumn, text: str, decimal_comma: bool) -> str:
    """What a person typed, as the table writes it. Raises Rejected."""
    CELL_CHARACTERS.check(len(text), f"The value of “{column['name']}”")
    if column["type"] in ("text", "document"):
        return text
    typed = Column.model_validate({"name": column["name"], "type": column["type"], "choices": column["choices"]})
    return read_cell(typed, text, decimal_comma)


def all_alike(shown: Table, decision: str) -> list[ReviewedRow]:
    return [ReviewedRow(number, row, row, decision) for number, row in enumerate(shown.rows(), 1)]


def read_reviewed(shown: Table, columns: list[ReviewColumn], given: Table) -> list[ReviewedRow]:
    """In the order shown. Rows pair by the cells that can't be edited, so the file may have been sorted."""
    check_size(given.name, given.info.rows)
    places = [find_column(given.info.header, column["name"], given.name) for column in columns]
    decided = _place_of_decision(shown, given, places)
    originals = list(shown.rows())
    unpaired: dict[tuple[Any, ...], deque[int]] = defaultdict(deque)
    for index, row in enumerate(originals):
        unpaired[_identity(row, columns, shown)].append(index)

    rows, last = [], len(originals)
    for line, written in enumerate(given.rows(), 1):
        cells, where = [written[at] for at in places], f"Row {line:,} of {given.name}"
        decision = "approve" if decided is None else written[decided].strip().casefold()
        if decision not in VERDICTS:
            has = f"the decision “{clipped(decision, 60)}”" if decision else "no decision"
            raise UserError(f"{where} has {has}. Write approve or reject under “{decision_column(shown)}”.")
        if waiting := unpaired[_identity(cells, columns, given)]:
            number = waiting.popleft() + 1
            before = originals[number - 1]
        elif may_add_rows(columns):
            number = last = last + 1
            before = None
        else:
            raise _not_a_row(where, cells, originals[line - 1 : line], columns, shown, given)
        try:
            pairs = zip(columns, before or [""] * len(columns), cells, strict=True)
            kept = [_cell(column, old, new, shown, given) for column, old, new in pairs]
        except Rejected as reason:
            raise UserError(f"{where}: {reason} Correct it.") from None
        rows.append(ReviewedRow(number, before, kept, decision))
    if missing := sorted(index for waiting in unpaired.values() for index in waiting):
        raise UserError(
            f"{given.name} lacks {counted(len(missing), 'row')} of the {len(originals):,} to review. "
            "Keep every row, and reject those that you don't want."
        )
    return sorted(rows, key=lambda row: row.number)


def _place_of_decision(shown: Table, given: Table, places: list[int]) -> int | None:
    others = {folded(label): at for at, label in enumerate(given.labels) if at not in places}
    decided = others.pop(folded(decision_column(shown)), None)
    if others:  # it may be the decisions under a misspelt name, which must not count as approval of all
        raise UserError(
            f"{given.name} has a column “{given.labels[min(others.values())]}” that the table to review has not. "
            f"Remove it. Decisions go under “{decision_column(shown)}”."
        )
    return decided


def _plain(cell: str) -> str:
    return without_guard(cell).replace("\r\n", "\n").replace("\r", "\n")


def _meaning(cell: str, table: Table) -> Any:
    """The same after a spreadsheet has saved it, which turns 12.50 into 12.5 and true into TRUE."""
    text = _plain(cell).strip()
    number = parse_number(text, table.info.decimal_comma)
    return number if number is not None else text.lower() if text.lower() in ("true", "false") else text


def _identity(row: list[str], columns: list[ReviewColumn], table: Table) -> tuple[Any, ...]:
    return tuple(_meaning(cell, table) for cell, column in zip(row, columns, strict=True) if not column["editable"])


def _cell(column: ReviewColumn, before: str, given_cell: str, shown: Table, given: Table) -> str:
    if not column["editable"] or _plain(given_cell) == _plain(before):
        return before
    text = without_guard(given_cell)
    if column["type"] in ("number", "integer", "boolean") and _meaning(text, given) == _meaning(before, shown):
        return before
    if column["type"] in ("number", "integer") and (number := parse_number(text, given.info.decimal_comma)) is not None:
        text = f"{number:f}".replace(".", "," if shown.info.decimal_comma else ".")
    return checked_cell(column, text, shown.info.decimal_comma)


def _not_a_row(
    where: str, cells: list[str], beside: list[list[str]], columns: list[ReviewColumn], shown: Table, given: Table
) -> UserError:
    editable = ", ".join(f"“{column['name']}”" for column in columns if column["editable"]) or "the decision"
    differing = [
        f" Its “{column['name']}” is “{clipped(new, 80)}”, where that row had “{clipped(old, 80)}”."
        for row in beside
        for column, old, new in zip(columns, row, cells, strict=True)
        if not column["editable"] and _meaning(old, shown) != _meaning(new, given)
    ]
    return UserError(f"{where} is none of the rows to review.{''.join(differing[:1])} Only {editable} may change.")
