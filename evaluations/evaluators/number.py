from decimal import Decimal
from typing import Literal

from designer.definition.base import setting
from designer.formats.values import Kind, read_cell
from evaluations.evaluators.base import PASSED, Evaluator, Verdict, quoted


class NumberWithin(Evaluator):
    title = "Number within a tolerance"
    purpose = "Passes when the number is close enough to the expected one."
    icon = "hash"

    type: Literal["number_tolerance"]
    tolerance: float = setting(0, "Tolerance", "How far off the number may be, either way.", ge=0)
    relative: bool = setting(False, "As a share of the expected number", "0.05 then means within 5%.")

    def comparable(self, cell: str, decimal_comma: bool) -> str:
        number, unit = _amount(cell, decimal_comma)
        return cell.strip() if number is None else f"{number} {unit}".strip()

    def check(self, expected: str, actual: str) -> Verdict:
        if not expected:
            return Verdict("failed", f"Expected nothing, got {quoted(actual)}.") if actual else PASSED
        (wanted, unit), (given, other_unit) = _amount(expected), _amount(actual)
        if wanted is None:
            return Verdict("error", f"The expected value {quoted(expected)} is not a number. Correct it in the case.")
        if given is None:
            return Verdict("failed", f"Expected {wanted}, got {quoted(actual)}, which is not a number.")
        if unit and other_unit and unit != other_unit:
            return Verdict("failed", f"Expected {quoted(expected)}, got {quoted(actual)}, which is in another unit.")
        allowed = Decimal(str(self.tolerance)) * (abs(wanted) if self.relative else 1)
        if (distance := abs(given - wanted)) <= allowed:
            return PASSED
        return Verdict("failed", f"Expected {wanted}, got {given}: off by {distance}, where {allowed} is allowed.")


def _amount(cell: str, decimal_comma: bool = False) -> tuple[Decimal | None, str]:
    """The number and its unit. `decimal_comma` decides only what can be read both ways."""
    meaning = read_cell(cell)
    value = meaning.key_in(("comma" if decimal_comma else "point",)).value
    return (Decimal(str(value)), meaning.unit) if meaning.key.kind == Kind.NUMBER else (None, "")
