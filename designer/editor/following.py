"""When a column is renamed or a choice reworded, the settings that named it follow."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from designer.definition.account import Account, FileOf, Test, Use
from designer.definition.base import Place
from designer.definition.checker.comparisons import folded
from designer.definition.references import ROW, Reference, split
from designer.definition.shapes import Known, Shape
from designer.editor.drafts import account_of, objects, steps_of
from designer.formats.charts.block import with_column_renamed
from designer.formats.sql import query_columns
from designer.formats.sql.reading import SOURCE, read_formula, read_query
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
        edits = _edits(earlier, account_of(document, file_of))
        if not (first := next(edits, None)):
            break
        # Choices come last and depend on none other, and a thousand taught examples may repeat one.
        for setting, new in [first, *edits] if isinstance(first[0], Test) else [first]:
            _write(document, setting, new)
            changed[str(setting.place[1])] = None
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
    uses = {(use.place, use.chart, use.in_table, use.name): use for use in earlier.uses if use.column}
    for use in now.uses:
        if (was := uses.get((use.place, use.chart, use.in_table, use.name))) and (name := _new_name(was, use)):
            yield use, name
    tests = {(test.place, test.value): test for test in earlier.tests}
    for test in now.tests:
        if (before := tests.get((test.place, test.value))) and (choice := _new_choice(before, test)):
            yield test, choice


def _new_name(was: Use, now: Use) -> str | None:
    assert was.column
    return name_now(was.column, now.name, was.table, now.table)


def name_now(column: Known, name: str, before: Shape, after: Shape) -> str | None:
    """What `column`, which `name` meant in `before`, is called in `after`. None unless it was clearly renamed."""
    origin = column.origin
    if (named := after.find(name)) and (named.origin == origin or named.is_made_by_a_step):
        return None
    meant = next((each for each in after.columns if each.origin == origin), None)
    if not meant or meant.name == name or meant.type != column.type:
        return None
    # A column is known by its position. If others came, went or moved, only its description shows that it is the same.
    other = before.find(meant.name)
    is_same = len(before.columns) == len(after.columns) or meant.description == column.description != ""
    return meant.name if is_same and (not other or other.origin == origin) else None


def _new_choice(was: Test, now: Test) -> str | None:
    old, new = ([folded(choice) for choice in test.subject.choices] for test in (was, now))
    wanted = folded(now.value)
    if was.value != now.value or was.subject.origin != now.subject.origin or wanted not in old or wanted in new:
        return None
    if now.comparison == "contains" and now.subject.type == "choice" and any(wanted in choice for choice in new):
        return None
    fresh = [choice for choice in now.subject.choices if folded(choice) not in old]
    gone = [choice for choice in old if choice not in new]
    longer = {each: [choice for choice in fresh if _has_words(choice, each)] for each in gone}
    in_place = {each: choice for each, choice in _in_place(old, now.subject.choices) if choice in fresh}
    # An heir has the old words in it, or else stands in its place. One that could be another choice's too is unclear.
    heirs = {each: longer[each] or ([in_place[each]] if each in in_place else []) for each in gone}
    mine = heirs.pop(wanted)
    return mine[0] if len(mine) == 1 and mine not in heirs.values() else None


def _has_words(choice: str, words: str) -> bool:
    return f" {words} " in f" {folded(choice)} "


def _in_place(old: list[str], new: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each old choice with the one that stands in its place, unless it was split or merged."""
    matcher = SequenceMatcher(None, old, [folded(choice) for choice in new], autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        if end - start == new_end - new_start:
            yield from zip(old[start:end], new[new_start:new_end], strict=True)


def _holder(document: AgentJson, place: Place) -> Any:
    holder: Any = steps_of(document)[str(place[1])]
    for key in place[2:-1]:
        holder = holder[key]
    return holder


def _write(document: AgentJson, setting: Use | Test, new: str) -> None:
    holder, last = _holder(document, setting.place), setting.place[-1]
    if isinstance(setting, Use) and setting.is_key:
        holder[last] = {new if key == setting.name else key: value for key, value in holder[last].items()}
    elif isinstance(setting, Use) and setting.is_cell:
        pieces, old = split(holder[last]), Reference(ROW, setting.name)
        holder[last] = "".join(str(Reference(ROW, new) if piece == old else piece) for piece in pieces)
    elif isinstance(setting, Use) and setting.chart is not None:
        holder[last] = with_column_renamed(holder[last], setting.chart, setting.name, new)
    elif last == "query" and isinstance(setting, Use):
        query = read_query(holder[last], (SOURCE, *holder.get("tables", ())))
        holder[last] = query_columns.with_column_renamed(
            query, query_columns.Mention(setting.in_table, setting.name), new
        )
    elif last == "formula" and isinstance(setting, Use):
        holder[last] = read_formula(holder[last]).with_column_renamed(setting.name, new)
    elif last == "formula" and isinstance(setting, Test):
        holder[last] = read_formula(holder[last]).with_text_reworded(setting.subject.name, str(setting.value), new)
    elif isinstance(setting, Test) and setting.subject.type == "multi_choice":
        values = map(str.strip, str(holder[last]).split(";"))
        holder[last] = "; ".join(new if folded(value) == folded(setting.value) else value for value in values)
    else:
        holder[last] = new
