"""The places, loops and conditions of a Word template.

docxtpl runs Jinja, in which "2" + "3" is 23 and "false" is true. So each tag is read here and replaced by code of our
own, which only looks values up. None of a template's own text is ever evaluated.
"""

import html
import re
from dataclasses import dataclass, field
from typing import TypeVar

from designer.errors import UserError
from designer.wording import clipped

T = TypeVar("T")

_TAG = re.compile(r"\{\{(?P<place>.*?)\}\}|\{%(?P<statement>.*?)%\}|(?P<open>\{[{%].{0,40})", re.DOTALL)
_LOOP = re.compile(r"for (?P<variable>\w+) in (?P<table>\S+)(?: if (?P<left>.+?) ?== ?(?P<right>.+))?")
_CONDITION = re.compile(r"(?P<word>if|elif) (?P<not>not )?(?P<left>.+?)(?: ?(?P<test>==|!=) ?(?P<right>.+))?")
_LITERAL = re.compile(r"\"([^\"]*)\"|'([^']*)'|(-?[\d.]+|true|false)")
_COUNTERS = ("loop.index", "loop.first", "loop.last", "loop.length")


@dataclass(frozen=True)
class Place:
    name: str
    table: str = ""  # if it is a column of the table that a loop goes through


@dataclass
class Tags:
    """The code finds a place, a table or a fixed text by its position in these lists."""

    places: list[Place] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    literals: list[str] = field(default_factory=list)
    optional: set[Place] = field(default_factory=set)  # those that a condition tests

    def translated(self, xml: str) -> str:
        blocks: list[tuple[str, str]] = []  # the open ones: a loop's variable and table, or two empty texts

        def code(hit: re.Match[str]) -> str:
            written = " ".join(html.unescape(hit["place"] or hit["statement"] or "").split())
            if hit["open"] or not written or re.search("[{}]", written):
                start = clipped(html.unescape(re.sub("<[^>]*>?", "", hit[0])), 40)
                raise UserError(f"“{start}” is empty or not closed. Write a place as {{{{name}}}}.")
            if hit["place"]:
                return "{{ show(" + self._name(written, blocks) + ") }}"
            return "{% " + self._statement(written, blocks) + " %}"

        translated = _TAG.sub(code, xml)
        if blocks:
            opening, end = ("A loop", "endfor") if blocks[-1][0] else ("A condition", "endif")
            raise UserError(f"{opening} has no end. Add {{% {end} %}}, written with tr or p as its start is.")
        return translated

    def _statement(self, written: str, blocks: list[tuple[str, str]]) -> str:
        if loop := _LOOP.fullmatch(written):
            return self._loop(loop, blocks)
        condition = _CONDITION.fullmatch(written)
        word = condition["word"] if condition else written
        if word not in ("if", "elif", "else", "endif", "endfor"):
            raise UserError(
                f"{{% {clipped(written, 80)} %}} can't be used. A template has for, if, elif, else, endif and endfor. "
                "Work out anything else in a Table step."
            )
        if word == "if":
            blocks.append(("", ""))
        elif not blocks or (word != "else" and bool(blocks[-1][0]) != (word == "endfor")):
            raise UserError(f"{{% {word} %}} belongs to no loop or condition. Remove it, or add its start.")
        elif word.startswith("end"):
            blocks.pop()
        if not condition:
            return word
        left = self._name(condition["left"], blocks, tested=True)
        test = f"holds({left})"
        if condition["test"]:
            test = f"(text({left}) {condition['test']} text({self._operand(condition['right'], blocks)}))"
        return f"{word} {condition['not'] or ''}{test}"

    def _loop(self, loop: re.Match[str], blocks: list[tuple[str, str]]) -> str:
        variable, table = loop["variable"], loop["table"]
        arguments = [str(_position(self.tables, table))]
        if loop["left"]:
            column, other = sorted((loop["left"], loop["right"]), key=lambda side: not side.startswith(f"{variable}."))
            if not column.startswith(f"{variable}."):
                raise UserError(f"A loop picks its rows by one of their columns, as in “if {variable}.id == id”.")
            arguments += [str(_position(self.places, Place(column.partition(".")[2], table)))]
            arguments += [self._operand(other, blocks)]
        blocks.append((variable, table))
        return f"for row{len(blocks) - 1} in rows({', '.join(arguments)})"

    def _operand(self, written: str, blocks: list[tuple[str, str]]) -> str:
        if literal := _LITERAL.fullmatch(written):
            return f"literals[{_position(self.literals, literal[literal.lastindex or 0])}]"
        return self._name(written, blocks)

    def _name(self, written: str, blocks: list[tuple[str, str]], *, tested: bool = False) -> str:
        loops = {variable: depth for depth, (variable, _) in enumerate(blocks) if variable}
        if loops and written in _COUNTERS:
            return _COUNTERS[_COUNTERS.index(written)]
        variable, _, column = written.partition(".")
        in_a_loop = variable in loops and column
        place = Place(column, blocks[loops[variable]][1]) if in_a_loop else Place(written)
        self.optional |= {place} if tested else set()
        return f"{f'row{loops[variable]}' if in_a_loop else 'values'}[{_position(self.places, place)}]"


def _position(known: list[T], item: T) -> int:
    if item not in known:
        known.append(item)
    return known.index(item)
