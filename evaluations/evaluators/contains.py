from typing import Literal

from designer.definition.base import setting
from evaluations.evaluators.base import PASSED, Evaluator, Verdict, quoted


class Contains(Evaluator):
    title = "Text contains"
    purpose = "Passes when the answer holds a phrase."
    icon = "text-search"

    type: Literal["text_contains"]
    text: str = setting("", "Phrase", "Leave it empty to look for each case's expected value.")
    ignore_case: bool = setting(False, "Ignore case")

    @property
    def needs_expected(self) -> bool:
        return not self.text

    def check(self, expected: str, actual: str) -> Verdict:
        if not (phrase := self.text or expected):
            return Verdict("error", "The expected value is empty, so there is nothing to look for.")
        found = phrase.casefold() in actual.casefold() if self.ignore_case else phrase in actual
        return PASSED if found else Verdict("failed", f"It does not contain {quoted(phrase)}.")
