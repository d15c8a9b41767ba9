"""Which cells of a CSV file a spreadsheet would run as a formula."""

import re

from designer.formats.values.numbers import parse_number

FORMULA_STARTS = frozenset("=+-@\t\r")
_PHONE_OR_SIGN = re.compile(r"[+-]|\+ ?\(?\d[\d ()./-]{5,24}")
# "- see the note (below)" is prose, so only the functions that reach outside count with a space before the bracket.
_CALL_OR_PIPE = re.compile(r"\||[^\W\d][\d.]{0,9}\(|\b(?:HYPERLINK|WEBSERVICE|IMPORT[A-Z]{3,5}|DDE)\s+\(", re.I)


def without_guard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and needs_guard(cell[1:], new=True) else cell


def needs_guard(cell: str, *, new: bool) -> bool:
    """A new cell is guarded if it looks like a formula, and an original one only if it could run something."""
    if cell[:1] not in FORMULA_STARTS:
        return False
    if not new:
        return cell[0] == "=" or _CALL_OR_PIPE.search(cell) is not None
    is_number = cell[0] in "+-" and any(parse_number(cell, comma) is not None for comma in (False, True))
    return not is_number and not _PHONE_OR_SIGN.fullmatch(cell)
