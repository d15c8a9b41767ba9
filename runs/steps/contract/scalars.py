"""Numbers and yes-or-no values as people type them into a form or a command."""

import math
import re
from typing import Any

from designer.definition.values import Figure, figure_or_float
from designer.errors import UserError

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def read_number(given: Any) -> int | float:
    text = given.written if isinstance(given, Figure) else str(given).strip()
    if re.fullmatch(r"[+-]?\d{1,300}", text):
        return int(text)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text) and math.isfinite(float(text)):
        return figure_or_float(text)
    raise UserError(f"“{text[:80]}” is not a number. Write it like 1250 or 12.5.")


def read_boolean(given: Any) -> bool:
    try:
        return _BOOLEANS[str(given).strip().lower()]
    except KeyError:
        raise UserError(f"“{str(given)[:80]}” is not a yes or a no. Write true or false.") from None
