"""When a column is renamed or a choice reworded, the settings that named it follow."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from designer.definition.account import Account, FileOf, Test, Use
from designer.definition.base import Place
from designer.definition.checker.comparisons import folded
from designer.editor.drafts import account_of, objects, steps_of
from designer.models.agents import AgentJson

_MOST_SETTINGS = 500


@dataclass(frozen=True)
class Followed:
    document: AgentJson
    steps: list[str]  # the ids of those in which a setting followed


def follow(before: AgentJson, after: AgentJson, file_of: FileOf | None = None) -> Followed:
    """`after`, in which each setting that was left as it was still means the column or the choice that it meant."""
    if any(len(steps_of(each)) != len(objects(each.get("steps"))) for each in (before, after)):
        return Followed(after, [])  # an id that is missing or repeated makes a place unclear
    (spelt_out, _), (document, implied) = _spelt_out(before), _spelt_out(after)
    earlier = account_of(spelt_out, file_of)
    changed: dict[str, None] = {}
    # One at a time: an operation hands a column on under its right name only once it has followed itself.
    for _ in range(_MOST_SETTINGS):
        if not (edit := next(_edits(earlier, account_of(document, file_of)), None)):
            break
        _write(document, *edit)
        changed[str(edit[0].place[1])] = None
    for place, source in implied.items():
        holder = _holder(document, place)
        if holder[place[-1]] == holder[source]:
            del holder[place[-1]]
    return Followed(document if changed else after, list(changed))


def _spelt_out(document: AgentJson) -> tuple[AgentJson, dict[Place, str]]:
    """A copy, in which a setting that was left to repeat another does so, since only one of them may have to follow."""
    copy, implied = deepcopy(document), {}
    for place, source in account_of(copy).implied.items():
        if source in (holder := _holder(copy, place)):
            holder[place[-1]], implied[place] = deepcopy(holder[source]), source
    return copy, implied


def _edits(earlier: Account, now: Account) -> Iterator[tuple[Use | Test, str]]:
    uses = {(use.place, use.name): use for use in earlier.uses if use.column}
    for use in now.uses:
        if (was := uses.get((use.place, use.name))) and (name := _new_name(was, use)):
            yield use, name
    tests = {test.place: test for test in earlier.tests}
    for test in now.tests:
        if test.place in tests and (choice := _new_choice(tests[test.place], test)):
            yield test, choice


def _new_name(was: Use, now: Use) -> str | None:
    assert was.column
    origin = was.column.origin
    if (named := now.table.find(now.name)) and (named.origin == origin or named.is_made_by_a_step):
        return None
    meant = next((column for column in now.table.columns if column.origin == origin), None)
    # A name that another column had says that columns were moved or removed, not renamed.
    other = was.table.find(meant.name) if meant else None
    return meant.name if meant and (not other or other.origin == origin) and meant.name != now.name else None


def _new_choice(was: Test, now: Test) -> str | None:
    old, new = ([folded(choice) for choice in test.subject.choices] for test in (was, now))
    wanted = folded(now.value)
    if was.value != now.value or was.subject.origin != now.subject.origin or wanted not in old or wanted in new:
        return None
    if now.comparison == "contains" and now.subject.type == "choice" and any(wanted in choice for choice in new):
        return None
    fresh = [choice for choice in now.subject.choices if folded(choice) not in old]
    if len(longer := [choice for choice in fresh if wanted in folded(choice).split()]) == 1:
        return longer[0]
    # Otherwise it is the choice that stands in its place, unless it was split or merged.
    at = old.index(wanted)
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if start <= at < end and end - start == new_end - new_start and not longer:
            return choice if (choice := now.subject.choices[new_start + at - start]) in fresh else None
    return None


def _holder(document: AgentJson, place: Place) -> Any:
    holder: Any = steps_of(document)[str(place[1])]
    for key in place[2:-1]:
        holder = holder[key]
    return holder


def _write(document: AgentJson, setting: Use | Test, new: str) -> None:
    holder, last = _holder(document, setting.place), setting.place[-1]
    if isinstance(setting, Use) and setting.is_key:
        holder[last] = {new if key == setting.name else key: value for key, value in holder[last].items()}
    else:
        holder[last] = new
