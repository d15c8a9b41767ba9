from typing import Literal

from designer.definition.base import setting
from evaluations.evaluators.base import PASSED, Evaluator, Verdict, quoted


class ExactMatch(Evaluator):
    title = "Exact match"
    purpose = "A row passes when the chosen columns hold exactly the expected text."
    icon = "table-properties"
    gives_labels = True

    type: Literal["csv_exact_match"]
    columns: list[str] = setting([], "Columns", "Leave it empty to compare every column of the expected file.")
    ignore_case: bool = setting(False, "Ignore case")
    ignore_spaces: bool = setting(False, "Ignore outer spaces")

    @property
    def reads_table(self) -> bool:
        return True

    def comparable(self, cell: str, decimal_comma: bool) -> str:
        cell = cell.strip() if self.ignore_spaces else cell
        return cell.casefold() if self.ignore_case else cell

    def check(self, expected: str, actual: str) -> Verdict:
        if expected == actual:
            return PASSED
        return Verdict("failed", f"Expected {quoted(expected)}, got {quoted(actual)}.{_hint(expected, actual)}")


def _hint(expected: str, actual: str) -> str:
    if expected.strip().casefold() != actual.strip().casefold():
        return ""
    if expected.strip() == actual.strip():
        return " Only outer spaces differ."
    return " Only case differs." if expected.casefold() == actual.casefold() else " Only case and outer spaces differ."
