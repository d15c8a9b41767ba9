"""Find the rows that add up other rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from designer.formats.tables.info import Record, TableInfo
from designer.formats.tables.layout import margin
from designer.formats.tables.reading import Doubt, DoubtCode, KeepOrSkip, Option
from designer.formats.values.numbers import parse_number
from designer.wording import counted

TOTAL_WORDS = (
    r"(?:grand |sub[ -]?|sous-|zwischen|gesamt|end)?(?:totals?|sum|summe|somme|totale|totaal|totalt|summa|suma|soma)"
    r"|total (?:général|general|geral)|(?:ins)?gesamt|(?:gesamt)?ergebnis|razem|итого|всего|合计|合計|总计|小计|小計"
)
_ONLY_THE_WORD = re.compile(rf"\W*(?:{TOTAL_WORDS})\W*", re.IGNORECASE)
_LABEL = re.compile(rf"^(?:{TOTAL_WORDS})\b|\b(?:{TOTAL_WORDS}):?$", re.IGNORECASE)
_WITH_THE_WORD = re.compile(rf"\b(?:{TOTAL_WORDS}|result|all|overall)\b", re.IGNORECASE)
# Every row is tried against this, which is many times quicker than the words themselves.
TOTAL_STEM = re.compile("tota|sum|som[ma]|gesamt|ergebnis|razem|итого|всего|计|計")
_ANY_STEM = re.compile(f"{TOTAL_STEM.pattern}|result|all")
LABEL_COLUMNS, _LONGEST_LABEL = 3, 50
_LABELS_LENGTH = LABEL_COLUMNS * _LONGEST_LABEL
_NOT_A_DIGIT = re.compile(r"^[^\d(-]{1,4}|[^\d)-]{1,4}$")


@dataclass
class Candidates:
    """Rows that may be totals, each with the first column that may hold a sum."""

    certain: set[int] = field(default_factory=set)
    labelled: dict[int, str] = field(default_factory=dict)
    possible: dict[int, int] = field(default_factory=dict)

    def consider(self, number: int, cells: Sequence[str], left: int) -> None:
        if not _ANY_STEM.search("".join(cells[left : left + LABEL_COLUMNS])[:_LABELS_LENGTH].lower()):
            return
        for column in range(left, min(left + LABEL_COLUMNS, len(cells) - 1)):
            label = cells[column]
            if len(label) > _LONGEST_LABEL or not _WITH_THE_WORD.search(label):
                continue
            if any(_number(cell, False) is not None for cell in cells[column + 1 :]):
                self.possible[number] = column + 1
                if _LABEL.search(label):
                    self.labelled[number] = label
                if column == margin(cells) and _ONLY_THE_WORD.fullmatch(label):
                    self.certain.add(number)

    def consider_last(self, number: int, cells: Sequence[str], left: int) -> None:
        """A sum is often put under its column with no label at all."""
        if margin(cells) > left:
            self.possible.setdefault(number, margin(cells))


def may_hold_a_label(text: str) -> bool:
    return _ANY_STEM.search(text.lower()) is not None


def with_totals(
    info: TableInfo, found: Candidates, records: Callable[[], Iterable[Record]], setting: KeepOrSkip
) -> TableInfo:
    """A row that says only `Total` is one. Any other must equal the sum above it, which takes another pass."""
    unsure = found.possible.keys() - found.certain
    totals = sorted(found.certain | (_adding_up(records(), found, info.decimal_comma) if unsure else set()))
    if not totals:
        return info
    unit = "row" if info.kind == "xlsx" else "line"
    places = ", ".join(map(str, totals[:3])) + (", …" if totals[3:] else "")
    one = len(totals) == 1
    # Steps count rows from under the header. These numbers count from the top, so they say so.
    where = f"{unit}{'s' * (not one)} {places} of the {'sheet' if unit == 'row' else 'file'}"
    saw = f"{where.capitalize()} {'looks like a total' if one else 'look like totals'}."
    if setting == "skip":
        note = f"Passed over {counted(len(totals), 'total')} ({where})."
        return replace(info, left_out=totals, rows=info.rows - len(totals), regular=False, notes=[*info.notes, note])
    chose = "It was kept as a row, so a sum takes it in." if one else "They were kept as rows, so a sum takes them in."
    options = (Option("keep", "Keep totals as rows"), Option("skip", "Leave totals out"))
    # A step that adds up rows can tell a total by its label. Only the reader can tell the others, by their place.
    code: DoubtCode = "total_row" if found.labelled.keys() >= set(totals) else "unlabelled_total"
    doubts = [] if setting else [Doubt(code, saw, chose, "total_row", options)]
    labels = [] if setting else sorted({found.labelled[number] for number in totals if number in found.labelled})
    return replace(info, doubts=info.doubts + doubts, notes=[*info.notes, f"{saw} {chose}"], total_labels=labels)


def _adding_up(records: Iterable[Record], found: Candidates, decimal_comma: bool) -> set[int]:
    totals = set()
    overall: dict[int, Decimal] = defaultdict(Decimal)
    section: dict[int, Decimal] = defaultdict(Decimal)
    rows, first, last = 0, min(found.possible.values()), max(found.possible)
    for number, cells in records:
        if number > last:
            break
        values = {at: value for at in range(first, len(cells)) if (value := _number(cells[at], decimal_comma))}
        own = {at: value for at, value in values.items() if at >= found.possible.get(number, len(cells))}
        # Each row above may have been rounded for show.
        equal = sum(min(abs(own[at] - section[at]), abs(own[at] - overall[at])) <= abs(own[at]) / 10_000 for at in own)
        # Small numbers can be equal by chance. Large ones may stand beside averages.
        enough = len(own) / 3 if any(abs(value) >= 20 for value in own.values()) else len(own)
        if number in found.certain or (rows > 1 and equal and equal >= enough):
            totals.add(number)
            section.clear()
        elif any(map(str.strip, cells)):
            rows += 1
            for at, value in values.items():
                overall[at] += value
                section[at] += value
    return totals


def _number(cell: str, decimal_comma: bool) -> Decimal | None:
    if not 0 < len(cell) < 40:
        return None
    digits = _NOT_A_DIGIT.sub("", cell)
    number = parse_number(digits, decimal_comma)
    return parse_number(digits, not decimal_comma) if number is None else number
