"""One page of a batch's rows, in a fixed number of queries."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import QueryDict

from designer.wording import clipped
from runs.models import Correction, ModelRequest, RowRank, RowRecord, Run
from runs.pages.grid.batches import Batch
from runs.pages.grid.filters import LEAST_SURE, STATUSES, RowFilter

ROWS_A_PAGE = 50
_COLUMNS_SHOWN, _LINES_SHOWN, _CHARACTERS_SHOWN = 40, 20, 200
# Beyond this many original columns, the new ones would be out of sight if they came last.
_NARROW = 5

Place = tuple[int, int, int]  # a row's number, a line of it, and a new column


class Cell(NamedTuple):
    text: str
    kind: str = ""  # its CSS classes


@dataclass(frozen=True)
class GridRow:
    record: RowRecord
    lines: list[list[Cell]]
    more_lines: int
    request: ModelRequest | None
    corrected: bool
    rank: RowRank | None
    learned: bool


def grid_context(batch: Batch, query: QueryDict, user: User) -> dict[str, Any]:
    shown, counts = RowFilter.from_query(batch, query), batch.counts
    opened, newest = row_number(query.get("row", "")), query.get("page") == "newest"
    numbers = shown.numbers()
    # A filter reads every row, so it does that once, for the count and the page together.
    found = list(numbers) if shown.narrows else None
    pages = Paginator(range(counts["all"] if found is None else len(found)), ROWS_A_PAGE)
    if opened and "page" not in query:
        position = found.index(opened) if found and opened in found else shown.numbers(before=opened).count()
        page = pages.get_page(position // ROWS_A_PAGE + 1)
    else:
        page = pages.get_page(pages.num_pages if newest else query.get("page"))
    start = max(pages.count - ROWS_A_PAGE, 0) if newest else (page.number - 1) * ROWS_A_PAGE
    on_page = list((numbers if found is None else found)[start : start + ROWS_A_PAGE])

    rows = _rows(shown, on_page, user)
    originals = [Cell(label) for label in batch.labels[:_COLUMNS_SHOWN]]
    return {
        "batch": batch,
        "shown": shown,
        "page": page,
        "first": start + 1,
        "last": start + len(on_page),
        "newest": newest,
        "header": _arranged(batch, originals, [Cell(column.name, "new") for column in batch.columns]),
        "hidden_columns": len(batch.labels) - len(originals),
        "rows": rows,
        "any_failed": any(row.record.error for row in rows),
        "without_value": shown.query(column="", value=""),
        "in_file_order": shown.query(sort=""),
        "least_sure_first": shown.query(sort=LEAST_SURE),
        "is_ranked": shown.ranks is not None,
        "chips": [
            (status or "all", counts[status or "all"], shown.query(status=status), status == shown.status)
            for status in ("", *STATUSES)
            if status in ("", "failed", shown.status) or 0 < counts[status] != counts["all"]
        ],
    }


def row_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None


def latest_corrections(batch: Batch, numbers: Iterable[int]) -> dict[Place, Correction]:
    made = batch.corrections.filter(number__in=numbers).select_related("author").order_by("pk")
    return {(each.number, each.line, each.column): each for each in made}


def visible_requests(user: User) -> QuerySet[ModelRequest]:
    """A reused row's request belongs to the run that paid for it."""
    return ModelRequest.objects.filter(run__in=Run.objects.visible_to(user))


def _rows(shown: RowFilter, numbers: list[int], user: User) -> list[GridRow]:
    batch = shown.batch
    records = sorted(batch.rows.filter(number__in=numbers), key=lambda record: numbers.index(record.number))
    ranks = {} if shown.ranks is None else {each.number: each for each in shown.ranks.filter(number__in=numbers)}
    requests = visible_requests(user).only("seconds", "rows").in_bulk({record.request for record in records})
    corrections = latest_corrections(batch, numbers)
    corrected = {number for number, _, _ in corrections}

    def new_cell(place: Place, text: str) -> Cell:
        kind = "new number" if batch.columns[place[2]].type in ("number", "integer") else "new"
        if correction := corrections.get(place):
            text, kind = correction.value, f"{kind} {'pending' if correction.pending else 'corrected'}"
        return Cell(clipped(text, _CHARACTERS_SHOWN), kind)

    rows = []
    for record in records:
        kept = [(at, line) for at, line in enumerate(batch.lines_of(record)) if shown.keeps_line(line)]
        originals = [Cell(clipped(text, _CHARACTERS_SHOWN)) for text in record.cells[:_COLUMNS_SHOWN]]
        lines: list[list[Cell]] = []
        for at, line in kept[:_LINES_SHOWN]:
            new = [new_cell((record.number, at, index), text) for index, text in enumerate(line)]
            lines.append(_arranged(batch, [Cell("")] * len(originals) if lines else originals, new))
        request = requests.get(record.request)
        rows.append(
            GridRow(
                record,
                lines,
                len(kept) - len(lines),
                request,
                record.number in corrected,
                ranks.get(record.number),
                batch.is_learned(record),
            )
        )
    return rows


def _arranged(batch: Batch, originals: list[Cell], new: list[Cell]) -> list[Cell]:
    return originals + new if len(batch.labels) <= _NARROW else new + originals
