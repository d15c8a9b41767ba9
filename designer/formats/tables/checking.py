"""Go through every row of a table, and refuse what would lose or shift a cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from designer import limits
from designer.errors import UserError
from designer.formats.tables.columns import column_labels
from designer.formats.tables.delimited import RepairedCells
from designer.formats.tables.info import Record, TableInfo
from designer.formats.tables.layout import extent, margin
from designer.formats.tables.skimming import Skimmed
from designer.formats.tables.totals import Candidates
from designer.wording import counted

_SAMPLE_RECORDS, _SAMPLE_CHARACTERS, _ROWS_QUOTED = 1000, 2**20, 100


def take_sample(records: Iterator[Record], name: str, header_row: int | None) -> list[Record]:
    """The first records: enough to find the header, or to see what lies below the one that was chosen."""
    sample: list[Record] = []
    size, count, widest = 0, 0, limits.COLUMNS.value
    for number, cells in records:
        if len(cells) > widest:
            limits.COLUMNS.check(extent(cells), name)
        below_top = len(sample) >= (header_row or 0) - _ROWS_QUOTED
        sample.append((number, cells if below_top else []))
        if below_top and (count or cells):
            count, size = count + 1, size + len(cells) + sum(map(len, cells))
        if count >= _SAMPLE_RECORDS or (size > _SAMPLE_CHARACTERS and count > 2 and len(sample) >= (header_row or 0)):
            break
    return sample


@dataclass
class _Places:
    """How often something occurred, and where it did first."""

    count: int = 0
    first: list[int] = field(default_factory=list)

    def add(self, number: int) -> None:
        self.count += 1
        if self.count <= 3:
            self.first.append(number)

    def note(self, sentence: str, noun: str, unit: str) -> list[str]:
        places = ", ".join(map(str, self.first)) + (", …" if self.count > 3 else "")
        where = f"{counted(self.count, noun)} ({unit}{'s' * (self.count > 1)} {places})"
        return [sentence.format(where)] if self.count else []


def check_rows(
    records: Iterable[Record], info: TableInfo, name: str, before: Skimmed | None = None
) -> tuple[TableInfo, Candidates]:
    before = before or Skimmed()
    unit = "row" if info.kind == "xlsx" else "line"
    header, most_rows = info.header, limits.ROWS.value
    width = len(header)
    named = used = extent(header) if info.header_row and info.kind != "jsonl" else width
    empty, short, quotes, headers = _Places(), _Places(), _Places(), _Places()
    rows, overhang, totals = before.rows, False, before.totals
    left = margin(header) if info.kind == "xlsx" else 0
    last = before.last
    for record in records:
        number, cells = record
        if not any(map(str.strip, cells)):
            empty.add(number)
            continue
        last, rows = record, rows + 1
        if rows > most_rows:
            raise limits.ROWS.exceeded(name)
        if len(cells) > used:
            used = max(used, extent(cells))
            # In a sheet a cell's column is certain. In CSV, one more cell means that the others may have shifted.
            if used > width and info.kind == "csv" and info.header_row:
                raise UserError(
                    f"{name}, line {number:,} has {used:,} cells, but the header has {width:,}. "
                    f"Put quotes around any cell that holds {_spoken(info.delimiter)}, or name every column."
                )
            overhang = overhang or len(cells) > used
        elif len(cells) < used and info.kind == "csv":
            short.add(number)
        if left:
            left = min(left, margin(cells))
        totals.consider(number, cells, left)
        if type(cells) is RepairedCells:
            quotes.add(number)
        if cells == header:
            headers.add(number)
    limits.COLUMNS.check(used, name)
    notes = [
        *empty.note("Passed over {}.", "empty row", unit),
        *short.note("Padded {} with empty cells.", "short row", unit),
        *quotes.note("Kept stray quotes as text in {}.", "row", unit),
        *headers.note("The header comes again, and was kept, in {}.", "row", unit),
    ]
    if info.kind == "csv" and (overhang or used < width):
        notes.append("Passed over separators at the end of lines, with nothing after them.")
    totals.consider_last(*last, left)
    header = header[left:used] + [""] * (used - width)
    if not info.header_row:
        header = column_labels(header)
    uneven = empty.count or short.count or quotes.count or overhang or not named == width == used
    plain = info.kind == "csv" and not (info.whole_lines or info.spaced or info.end)
    notes = info.notes + notes + _label_notes(header)
    return replace(info, header=header, rows=rows, margin=left, regular=plain and not uneven, notes=notes), totals


def _label_notes(header: list[str]) -> list[str]:
    labels = [f"“{label}”" for name, label in zip(header, column_labels(header), strict=True) if label != name.strip()]
    shown = ", ".join(labels[:10]) + (", …" if len(labels) > 10 else "")
    return [f"Columns with an empty or repeated name go by {shown}."] if labels else []


def _spoken(delimiter: str) -> str:
    return {",": "a comma", ";": "a semicolon", "\t": "a tab"}.get(delimiter, f"“{delimiter}”")
