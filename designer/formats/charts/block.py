"""A fenced block tagged `chart`, which names a table and the columns to draw."""

import json
import re
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from designer.errors import UserError

ChartType: TypeAlias = Literal["bar", "line", "pie"]
MOST_SERIES = 8
EXAMPLE = '{"type": "bar", "table": "{{by_team}}", "x": "team", "y": ["tickets"], "title": "Tickets by team"}'
NO_CHARTS_IN_CSV = "A CSV file can't hold a chart. End the file's name in .xlsx or .docx."

# Every fence is matched, so that a chart which is only quoted in another block stays code.
_FENCE = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)(?P<tag>[^\n`]*+)\n(?P<body>.*?)(?:^[ \t]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_TABLE = re.compile(r'("table"\s*:\s*)(?:"([\w-]+(?:\.[\w.-]+)?)"|\{\{([^{}"\n]+)\}\})')
_STRING = r'"(?:[^"\\]|\\.)*+"'
_COLUMNS = re.compile(rf'("[xy]"\s*:\s*)({_STRING}|\[(?:{_STRING}|[\s,])*+\])')
_KEYS = ("type", "table", "x", "y", "title")


@dataclass(frozen=True)
class ChartBlock:
    type: ChartType
    table: str  # a reference
    x: str
    y: tuple[str, ...]  # none stands for every column but `x`
    title: str = ""


def split_charts(text: str) -> list[str | ChartBlock]:
    """The text between the chart blocks, and the blocks. Raises UserError for one that can't be understood."""
    found: list[str | ChartBlock] = []
    position = 0
    for hit in filter(_is_chart, _FENCE.finditer(text)):
        found += [text[position : hit.start()], _read(_table_in_braces(hit["body"]))]
        position = hit.end()
    return [piece for piece in (*found, text[position:]) if piece]


def with_references(text: str) -> str:
    """Each chart's table written as `"{{name}}"`, so that it is checked and renamed like any other reference."""
    return _FENCE.sub(lambda hit: _table_in_braces(hit[0]) if _is_chart(hit) else hit[0], text)


def with_column_renamed(text: str, number: int, old: str, new: str) -> str:
    """In that one of the text's charts, counted from 0. All else stays as it was written."""
    hit = list(filter(_is_chart, _FENCE.finditer(text)))[number]

    def name(quoted: re.Match[str]) -> str:
        return json.dumps(new, ensure_ascii=False) if json.loads(quoted[0]) == old else quoted[0]

    body = _COLUMNS.sub(lambda columns: columns[1] + re.sub(_STRING, name, columns[2]), hit["body"])
    return text[: hit.start("body")] + body + text[hit.end("body") :]


def _is_chart(hit: re.Match[str]) -> bool:
    return hit["tag"].strip().lower() == "chart"


def _table_in_braces(body: str) -> str:
    return _TABLE.sub(lambda hit: hit[1] + '"{{' + (hit[2] or hit[3]) + '}}"', body)


def _read(body: str) -> ChartBlock:
    try:
        given = json.loads(body)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise UserError(f"A chart block can't be read. Write it like this: {EXAMPLE}")
    if unknown := [key for key in given if key not in _KEYS]:
        raise UserError(f"A chart has no setting “{unknown[0][:80]}”. It has {', '.join(_KEYS)}.")
    kind, table, x, y, title = map(given.get, _KEYS)
    y = [y] if isinstance(y, str) else [] if y is None else y
    if kind not in get_args(ChartType):
        raise UserError("A chart's type is bar, line or pie. Choose one of those.")
    if not _is_filled(table):
        raise UserError('A chart needs a table. Name the step or input that has it, as in "table": "{{by_team}}".')
    if not _is_filled(x):
        raise UserError("A chart needs “x”, the column that holds its labels. Name one.")
    if not (isinstance(y, list) and all(map(_is_filled, y))):
        raise UserError("A chart's “y” lists the columns that hold its numbers. Name them, or leave it out for all.")
    check_series(str(kind), len(y))
    return ChartBlock(kind, str(table), str(x), tuple(y), str(title or ""))  # type: ignore[arg-type]


def check_series(kind: str, count: int) -> None:
    if count > (1 if kind == "pie" else MOST_SERIES):
        most = "one column" if kind == "pie" else f"at most {MOST_SERIES} columns"
        raise UserError(
            f"A {kind} chart shows {most} of numbers, and this one would have {count:,}. "
            "Name some in “y”, and make another chart for the others."
        )


def _is_filled(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
