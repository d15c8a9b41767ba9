"""Which of a batch's rows a grid shows and a download holds. The database does the looking."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from urllib.parse import urlencode

from django.db.models import F, Q, QuerySet, Subquery
from django.db.models.lookups import IContains
from django.http import QueryDict

from designer.fields import dump_json
from runs.models import Ranking, RowRank, RowRecord
from runs.pages.grid.batches import Batch
from runs.pages.grid.ranking import current_ranking

STATUSES = ("done", "failed", "reused", "corrected")
LEAST_SURE = "least-sure"

# New cells are stored as compact JSON, a list of lists of strings, which these patterns step through.
_CHARACTERS = r'(?:[^"\\]|\\.)*'
_CELL = f'"{_CHARACTERS}"'
_EARLIER_LINES = rf"^\[(?:\[{_CELL}(?:,{_CELL})*\],)*"
_INTO_A_CELL = rf'^(?:[^"]|{_CELL})*"(?:[^"\\]|\\[^u]|\\u....)*'
_ROWS_A_QUERY = 2_000


@dataclass(frozen=True)
class RowFilter:
    batch: Batch
    q: str = ""
    status: str = ""
    column: str = ""  # a new column, which must hold `value`
    value: str = ""
    sort: str = ""

    @classmethod
    def from_query(cls, batch: Batch, query: QueryDict) -> Self:
        status, column = query.get("status", ""), query.get("column", "")
        known = column in [each.name for each in batch.columns]
        picked = (column, query.get("value", "")) if known else ("", "")
        sort = LEAST_SURE if query.get("sort") == LEAST_SURE and batch.label_columns else ""
        return cls(batch, query.get("q", "").strip()[:500], status if status in STATUSES else "", *picked, sort)

    @property
    def narrows(self) -> bool:
        return bool(self.q or self.status or self.column)

    def query(self, **changes: str) -> str:
        """These filters as a query string, with `changes`."""
        values = {"batch": self.batch.span, "q": self.q, "status": self.status, "column": self.column}
        values |= {"value": self.value, "sort": self.sort} | changes
        return urlencode({name: value for name, value in values.items() if value}, errors="replace")

    @property
    def rows(self) -> QuerySet[RowRecord]:
        return self.batch.rows.filter(self._by_status(), self._by_value(), self._by_words()).order_by("number")

    @cached_property
    def ranking(self) -> Ranking | None:
        return current_ranking(self.batch) if self.sort else None

    @property
    def ranks(self) -> QuerySet[RowRank] | None:
        """None while the rows are in the file's order."""
        return self.ranking.ranks if self.ranking and self.ranking.is_done else None

    def numbers(self, *, before: int | None = None, after: int | None = None) -> QuerySet[Any, int]:
        """The rows' numbers in the order shown: all, or those on one side of a row."""
        rows: QuerySet[Any] = self.rows
        place: Any = before or after
        if (ranks := self.ranks) is not None:
            rows = ranks.filter(number__in=self.rows.values("number")) if self.narrows else ranks
            rows, place = rows.order_by("rank"), Subquery(ranks.filter(number=place).values("rank"))
        if before or after:
            rows = rows.filter(**{f"{'number' if ranks is None else 'rank'}__{'lt' if before else 'gt'}": place})
        return rows.values_list("number", flat=True)

    def each_row(self) -> Iterator[RowRecord]:
        """In bounded memory, and with no cursor held open while a download is sent."""
        last = 0
        while records := list(self.rows.filter(number__gt=last)[:_ROWS_A_QUERY]):
            yield from records
            last = records[-1].number

    def keeps_line(self, line: list[str]) -> bool:
        """Where a row gave several lines, only some of them may hold the value."""
        if not self.column:
            return True
        return self.value in (line[self._index].split("; ") if self._is_list else [line[self._index]])

    @property
    def _index(self) -> int:
        return [column.name for column in self.batch.columns].index(self.column)

    @property
    def _is_list(self) -> bool:
        return self.batch.columns[self._index].type == "multi_choice"

    def _by_status(self) -> Q:
        return {
            "": Q(),
            "done": Q(error__isnull=True),
            "failed": Q(error__isnull=False),
            "reused": Q(reused=True),
            "corrected": Q(number__in=self.batch.corrections.values("number")),
        }[self.status]

    def _by_value(self) -> Q:
        if not self.column:
            return Q()
        stored = _as_stored(self.value)
        cell = re.escape(stored)
        if self._is_list:
            cell = f"(?:{_CHARACTERS}; )?{cell}(?:; {_CHARACTERS})?"
        pattern = rf'{_EARLIER_LINES}\[{(_CELL + ",") * self._index}"{cell}"'
        return Q(answer__contains=stored) & Q(answer__regex=pattern)  # the first is quicker, and rules most rows out

    def _by_words(self) -> Q:
        if not self.q:
            return Q()
        return Q(*(_with_words(field, self.q) for field in ("cells", "answer", "error")), _connector=Q.OR)


def _with_words(field: str, words: str) -> Q:
    """A plain search of the stored JSON is quick. Only where it may have hit the JSON's own marks is it checked."""
    stored = _as_stored(words)
    found, in_a_cell = Q(_Holds(F(field), stored)), Q(**{f"{field}__iregex": _INTO_A_CELL + re.escape(stored)})
    if stored.startswith("\\") or not words.strip("[],"):
        return found & in_a_cell
    # The n of a line break, \n, is no letter, and the rest of a code such as \u001f is no text.
    first = words[0].lower()
    escapes = ["\\" + stored] * (first in "bfnrt") + ["\\u"] * (first in "u0123456789abcdef")
    return found & (Q(*(~Q(_Holds(F(field), escape)) for escape in escapes)) | in_a_cell) if escapes else found


class _Holds(IContains):
    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """Its LIKE knows the case of ASCII letters only, and a regular expression would call Python for each row."""
        if self.rhs.isascii():
            return self.as_sql(compiler, connection)
        column, parameters = compiler.compile(self.lhs)
        cases = ({each for each in (letter, letter.lower(), letter.upper()) if len(each) == 1} for letter in self.rhs)
        pattern = "".join("^" if letters == {"^"} else f"[{''.join(letters)}]" for letters in cases)
        return f"{column} GLOB %s", [*parameters, f"*{pattern}*"]


def _as_stored(text: str) -> str:
    return dump_json(text)[1:-1]
