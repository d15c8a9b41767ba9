"""Whether a fixed value suits the type and the choices of what it is compared with."""

import re
import unicodedata
from collections.abc import Iterator

from designer.definition.account import Account, Operand, Test
from designer.definition.base import Caution, Problem
from designer.definition.checker.draft import suggestion
from designer.formats.values import Kind, read_cell
from designer.wording import listed

_ORDERING = (">", ">=", "<", "<=")
_KINDS = {"number": "a number", "integer": "a number", "date": "a date", "boolean": "true or false"}


def findings(account: Account) -> Iterator[Problem]:
    for test in account.tests:
        if test.value in (None, "") or test.comparison in ("empty", "not_empty"):
            continue
        if test.comparison == "among":
            yield from (Caution(test.place, reason) for reason in _not_among_the_choices(test))
        elif reason := _cannot_be_decided(test):
            yield Problem(test.place, reason)
        elif reason := _means_a_column(test) or _not_a_choice(test) or _of_another_type(test):
            yield Caution(test.place, reason)


def folded(value: Operand) -> str:
    return unicodedata.normalize("NFC", str(value).strip().casefold())


def _has_digit(value: Operand) -> bool:
    """A value with no digit can't be a number or a date, in any format."""
    return bool(re.search(r"\d", str(value)))


def _kind(value: Operand) -> Kind:
    return read_cell(str(value)).key.kind


def _as_number(value: Operand) -> float | None:
    return float(folded(value)) if re.fullmatch(r"[+-]?\d+(\.\d+)?", folded(value)) else None


def _shown(value: Operand) -> str:
    return f"“{value[:80]}”" if isinstance(value, str) else folded(value)


def _cannot_be_decided(test: Test) -> str | None:
    subject, value = test.subject, _shown(test.value)
    if test.comparison not in _ORDERING:
        return None
    if subject.type in ("number", "integer") and not _has_digit(test.value):
        return f"“{subject.name}” is a number, so it can't be over or under {value}. Compare it with a number."
    if _kind(test.value) in (Kind.NUMBER, Kind.DATE) and (held := subject.words_held):
        return f"“{subject.name}” is {held}, so it can't be over or under {value}. Test for one of those instead."
    return None


def _means_a_column(test: Test) -> str | None:
    other = test.table.find(test.value) if test.table and isinstance(test.value, str) else None
    if not other or other is test.subject or test.subject.choices or test.subject.type == "boolean":
        return None
    word = folded(test.value)
    cells = map(folded, test.subject.first_cells())
    if any(word in cell if test.comparison == "contains" else word == cell for cell in cells):
        return None
    return (
        f"This compares “{test.subject.name}” with the word {_shown(test.value)}, not with the column of that name. "
        "Set “Value is” to “column” to compare the two columns, or to “text” if you do mean the word."
    )


def _not_a_choice(test: Test) -> str | None:
    subject, wanted = test.subject, folded(test.value)
    choices = [folded(choice) for choice in subject.choices]
    if not choices:
        return None
    if test.comparison in _ORDERING:
        if any(map(_has_digit, choices)) or sorted(choices) in (choices, choices[::-1]):
            return None
        return f"The choices of “{subject.name}” would be compared by the alphabet. Test for each one that you mean."
    if test.comparison == "contains" and (test.table or subject.type != "multi_choice"):
        fits = any(wanted in choice for choice in choices)
    else:
        several = wanted.split(";") if subject.type == "multi_choice" else [wanted]
        number = _as_number(wanted)
        fits = all(each.strip() in choices for each in several)
        fits = fits or (number is not None and number in map(_as_number, choices))
    if fits:
        return None
    longer = [choice for choice in subject.choices if wanted in folded(choice).split()]
    fix = suggestion(longer[0] if longer else wanted, subject.choices, f"Its choices are {listed(subject.choices)}.")
    return f"{_shown(test.value)} is not a choice of “{subject.name}”, so this {_outcome(test)}. {fix}"


def _not_among_the_choices(test: Test) -> Iterator[str]:
    """A rule says “one of these” by asking whether a list of them contains the answer."""
    subject, rest = test.subject, folded(test.value)
    if subject.type != "choice" or not subject.choices:
        return
    whole = sorted((folded(choice) for choice in subject.choices), key=len, reverse=True)
    rest = re.sub("|".join(map(re.escape, whole)), ";", rest)
    strays = [item.strip() for item in re.split(r"[,;|/\n]|\b(?:or|and)\b", rest) if re.search(r"\w", item)]
    if strays:
        yield f"{_shown(strays[0])} is not a choice of “{subject.name}”. Its choices are {listed(subject.choices)}."


def _outcome(test: Test) -> str:
    return "always holds" if test.comparison == "!=" else "never holds"


def _of_another_type(test: Test) -> str | None:
    subject, value = test.subject, _shown(test.value)
    if subject.type == "text":
        if isinstance(test.value, bool):
            return f"“{subject.name}” is free text, which will hardly be exactly {value}. Make it Yes or no."
        if subject.is_made_by_a_step and test.comparison in _ORDERING and _kind(test.value) == Kind.NUMBER:
            return f"“{subject.name}” is free text, so it may hold no number to compare with {value}. Make it a Number."
        return None
    if subject.type == "boolean":
        fits = folded(test.value) in ("true", "false")
    else:
        other = Kind.NUMBER if subject.type == "date" else Kind.DATE
        is_other = test.comparison != "contains" and _kind(test.value) == other
        fits = subject.type not in _KINDS or (_has_digit(test.value) and not is_other)
    if fits:
        return None
    kind = _KINDS[subject.type]
    return f"“{subject.name}” is {kind}, and {value} is not. Compare it with {kind}, or change its type."
