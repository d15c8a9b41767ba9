"""What a branch's rules and a table's filters must agree on."""

import operator
import re
from collections.abc import Callable
from typing import Any

ORDER: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
CODE = re.compile(r"0\d+")  # 007 is a code, and not the number 7
