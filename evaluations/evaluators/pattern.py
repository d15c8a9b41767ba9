import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import regex

from designer.definition.base import Problem, setting
from evaluations.evaluators.base import PASSED, Evaluator, Verdict, quoted

SECONDS = 0.5
MOST_TIMEOUTS = 5
MOST_REPEATS = 100_000


class Pattern(Evaluator):
    title = "Text matches a pattern"
    purpose = "Passes when a regular expression is found in the answer."
    icon = "code"

    type: Literal["text_pattern"]
    pattern: str = setting("", "Pattern", "A regular expression. Put ^ and $ around it to match it all.", needed=True)
    ignore_case: bool = setting(False, "Ignore case")

    @property
    def needs_expected(self) -> bool:
        return False

    @cached_property
    def compiled(self) -> "regex.Pattern[str]":
        return regex.compile(self.pattern, regex.IGNORECASE if self.ignore_case else 0)

    @cached_property
    def too_slow_on(self) -> set[str]:
        return set()

    def problems(self) -> Iterator[Problem]:
        # Compiling writes repeats out in full, and the time limit does not cover that.
        counts = regex.findall(r"(\)?)\s*\{\s*([0-9]{1,12})", self.pattern)
        of_groups = math.prod(int(count) or 1 for group, count in counts if group)
        if of_groups * max((int(count) for group, count in counts if not group), default=1) > MOST_REPEATS:
            yield Problem(("pattern",), f"The pattern repeats over {MOST_REPEATS:,} times. Use + or * for a long run.")
            return
        try:
            self.compiled  # noqa: B018
        except (regex.error, RecursionError, OverflowError) as error:
            yield Problem(("pattern",), f"This is not a regular expression: {error}.")

    def check(self, expected: str, actual: str) -> Verdict:
        # A pattern that is slow on a few rows would take hours over a whole file.
        if actual not in self.too_slow_on and len(self.too_slow_on) < MOST_TIMEOUTS:
            try:
                found = self.compiled.search(actual, timeout=SECONDS)
                return PASSED if found else Verdict("failed", f"It does not match {quoted(self.pattern)}.")
            except TimeoutError:
                self.too_slow_on.add(actual)
        where = "this text" if actual in self.too_slow_on else f"{MOST_TIMEOUTS} earlier rows, and was given up"
        return Verdict("error", f"The pattern passed its time limit of {SECONDS} s on {where}. Make it simpler.")
