"""What the grid is sent: one page of the rows that match its filter, and the totals."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from django.urls import reverse

from designer.models import StoredFile
from runs.pages.review.progress import Progress, RowUnderReview, version_of
from runs.steps.question.reviewed import may_add_rows

_ROWS_A_PAGE = 50
_FILTERS: dict[str, Callable[[RowUnderReview], bool]] = {
    "all": lambda row: True,
    "open": lambda row: not row.decision,
    "approve": lambda row: row.decision == "approve",
    "reject": lambda row: row.decision == "reject",
    "edited": lambda row: row.is_edited,
}


def window(progress: Progress, show: str, search: str, page_number: str) -> dict[str, Any]:
    rows, words = progress.rows(), search.strip().casefold()
    fits = _FILTERS.get(show, _FILTERS["all"])
    matching = [row for row in rows if fits(row) and (not words or any(words in c.casefold() for c in row.cells))]
    page = Paginator(matching, _ROWS_A_PAGE).get_page(page_number)
    at = next((at for at, column in enumerate(progress.columns) if column["type"] == "document"), None)
    documents = {} if at is None else _documents(progress, [row.cells[at] for row in page])
    return {
        "columns": progress.columns,
        "mayAdd": may_add_rows(progress.columns),
        "rows": [vars(row) | {"documents": [] if at is None else documents.get(row.cells[at], [])} for row in page],
        "matching": [[row.number, row.decision] for row in matching],
        "page": page.number,
        "pages": page.paginator.num_pages,
        "counts": {name: sum(map(test, rows)) for name, test in _FILTERS.items()},
        "version": version_of(rows),
    }


def _documents(progress: Progress, names: list[str]) -> dict[str, list[dict[str, str]]]:
    """The run's files of each name. Several may share one."""
    found: dict[str, dict[str, StoredFile]] = {}
    for file in progress.run.files.filter(name__in=names).order_by("created_at"):
        found.setdefault(file.name, {}).setdefault(file.sha256, file)
    return {name: [_links(file) for file in files.values()] for name, files in found.items()}


def _links(file: StoredFile) -> dict[str, str]:
    preview, page = (reverse(route, args=[file.pk]) for route in ("file-preview", "document"))
    return {"name": file.name, "preview": preview, "page": page}
