"""Reads a formula or a query without running it, and refuses whatever is more than a question about the tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache

from designer.errors import UserError
from designer.formats.sql import functions
from designer.formats.sql.mistakes import Mistake
from designer.formats.sql.sandbox import named, quoted
from designer.formats.sql.trees import (
    Node,
    aggregate_names,
    column_name,
    function_name,
    function_names,
    keywords,
    literal,
    nodes,
    own_tables,
    parse,
)
from designer.formats.tables.columns import find_column, folded, listed

SOURCE = "source"  # what a query calls the table so far
_SELECT = "SELECT "
_REFERENCE = re.compile(r"\{\{[^{}\n]+\}\}")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|--.*""")
# SQL would take `10% + 1` for the remainder of 10 divided by +1.
_PERCENT = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?) ?%(?=\s*(?:$|[-+*/,)<>=]|(?:and|or|then|else|end)\b))", re.I)
_LONGEST, _LONGEST_MODEST = 20_000, 2_000
_READING_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE")


@dataclass(frozen=True)
class Parsed:
    text: str
    select: Node  # shared, so never changed
    references: dict[str, str]  # the name that stands in the tree for each `{{reference}}`
    is_formula: bool

    def mistake(self, message: str, node: Node) -> Mistake:
        return Mistake(message, *self.place_of(node))

    def place_of(self, node: Node) -> tuple[int, int]:
        return _place(
            self.text,
            node.get("query_location", 0) - len(_SELECT) * self.is_formula,
            node.get("query_location_length", 0),
        )

    @property
    def columns(self) -> list[Node]:
        """Where it names a column."""
        local = {
            column_name(each)
            for node in nodes(self.select)
            if node.get("class") == "LAMBDA"
            for each in nodes(node["lhs"])
        }
        return [node for node in nodes(self.select) if column_name(node) not in ("", *local, *self.references)]

    @property
    def result_names(self) -> list[str]:
        """Of a query's columns. One that only running it would tell is empty."""
        return [each["alias"] or column_name(each) for each in self.select.get("select_list", ())] or [""]

    @property
    def spans_rows(self) -> bool:
        return any(node.get("class") == "WINDOW" for node in nodes(self.select))

    @property
    def is_modest(self) -> bool:
        """Whether it is sure to take little time and memory on a small table."""
        used = {function_name(node) for node in nodes(self.select)} - {""}
        return self.is_formula and len(self.text) < _LONGEST_MODEST and used <= functions.MODEST

    @property
    def texts_looked_for(self) -> list[tuple[str, str, Node]]:
        """Each column that it tests for a fixed text, with that text and its node."""
        found = []
        for node in nodes(self.select):
            if node.get("type") in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN"):
                first, *others = node.get("children") or (node["left"], node["right"])
                texts = ((literal(other, "STRING"), other) for other in others) if column_name(first) else ()
                found += [(column_name(first), text, other) for text, other in texts if text]
        return [each for each in found if not any(name in each[0] + each[1] for name in self.references)]

    def with_text_reworded(self, column: str, old: str, new: str) -> str:
        found = (node for name, text, node in self.texts_looked_for if (folded(name), text) == (folded(column), old))
        return self._with(found, quoted(new))

    def with_column_renamed(self, old: str, new: str) -> str:
        return self._with((node for node in self.columns if column_name(node) == old), as_typed(new))

    def _with(self, replaced: Iterable[Node], new: str) -> str:
        text = self.text
        for start, end in sorted(set(map(self.place_of, replaced)), reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def position(self, node: Node, header: Sequence[str]) -> int:
        """Of the column that the node names."""
        name = column_name(node)
        try:
            return find_column(header, name, "")
        except UserError:
            close = get_close_matches(name.casefold(), [each.casefold() for each in header], 1, 0.7)
        if close:
            meant = next(each for each in header if each.casefold() == close[0])
            raise self.mistake(f"There is no column “{name}”. Did you mean {as_typed(meant)}?", node)
        fix = f"If it is text, write '{name}' in single quotes."
        raise self.mistake(f"There is no column “{name}”. {fix} The columns are {listed(list(header))}.", node)


def as_typed(column: str) -> str:
    """A column's name as a formula must have it."""
    return column if re.fullmatch(r"[^\W\d]\w*", column) and column.lower() not in keywords() else named(column)


@lru_cache(maxsize=512)
def read_formula(text: str) -> Parsed:
    parsed = _read(text, is_formula=True)
    select = parsed.select
    [blank] = parse("SELECT 1")["statements"]
    others = (key for key in blank["node"] if key != "select_list" and not key.startswith("query_location"))
    if (
        any(select.get(key) != blank["node"][key] for key in others if key != "from_table")
        or select["from_table"]["type"] != "EMPTY"
    ):
        raise Mistake("A formula is one expression. For a whole query, use the SQL operation.", 0, len(text))
    first, *more = select["select_list"]
    if more:
        raise parsed.mistake(
            "A formula gives one value. Remove the comma before this, or write decimals as 1.5.", more[0]
        )
    if first["alias"]:
        start = max(0, text.rfind(first["alias"]))
        fix = 'Put an operator before it, or double quotes around a name with spaces: "unit price".'
        raise Mistake(f"“{first['alias']}” wasn't expected here. {fix}", start, start + len(first["alias"]))
    for node in nodes(select):
        if node.get("class") in ("SUBQUERY", "STAR", "POSITIONAL_REFERENCE"):
            raise parsed.mistake("A formula names its columns one by one. For a query, use the SQL operation.", node)
        if node.get("class") == "FUNCTION" and (name := function_name(node)) in aggregate_names():
            fix = "Add “over ()” after its bracket for all rows, or “over (partition by …)” for a group of them."
            pair = " For the larger or smaller of two values, use greatest or least." * (name in ("min", "max"))
            raise parsed.mistake(f"“{name.removesuffix('_star')}” works on many rows. {fix}{pair}", node)
    return parsed


@lru_cache(maxsize=128)
def read_query(text: str, tables: tuple[str, ...]) -> Parsed:
    parsed = _read(text, is_formula=False)
    own = own_tables(parsed.select)
    for node in nodes(parsed.select):
        kind = str(node.get("type"))
        if kind.endswith("_NODE") and kind not in _READING_NODES:
            raise Mistake("A query can only read. It can't change a table.")
        if kind == "TABLE_FUNCTION" and (name := function_name(node["function"])) not in functions.TABLE_FUNCTIONS:
            raise parsed.mistake(
                f"“{name}” isn't available. A query reads only its tables: {listed(list(tables))}.", node
            )
        if kind == "BASE_TABLE" and (
            node["table_name"].lower() not in map(str.lower, (*tables, *own))
            or node.get("schema_name")
            or node.get("catalog_name")
        ):
            raise parsed.mistake(
                f"There is no table “{node['table_name']}”. The tables are {listed(list(tables))}.", node
            )
        if kind == "SHOW_REF" and not node.get("query"):
            raise Mistake(f"A query reads only its tables: {listed(list(tables))}.")
    return parsed


def _read(text: str, *, is_formula: bool) -> Parsed:
    if len(text) > _LONGEST or "\0" in text:
        raise Mistake(f"It must be plain text of at most {_LONGEST:,} characters.")
    if percent := _PERCENT.search(_QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)):
        raise Mistake(f"Write {Decimal(percent[1]) / 100:f} for {percent[1]}%.", *percent.span())
    references: dict[str, str] = {}

    def stand_in(found: re.Match[str]) -> str:
        name = f"_q{len(references):x}_".ljust(len(found[0].encode()), "_")  # as long, so that places stay true
        references[name] = found[0]
        return name

    sql = _REFERENCE.sub(stand_in, text.encode(errors="replace").decode())
    if is_formula:
        sql = _SELECT + re.sub(r"^(\s*)=", r"\1 ", sql)  # as a spreadsheet's formula starts
    try:
        tree = parse(sql)
        if tree["error"]:
            raise _syntax_mistake(text, tree, len(_SELECT) * is_formula)
        if len(tree["statements"]) != 1:
            raise Mistake("Write one formula." if is_formula else "Write one SELECT.", 0, len(text))
        parsed = Parsed(text, tree["statements"][0]["node"], references, is_formula)
        if max(_depths(parsed.select)) > 200:
            raise RecursionError
    except RecursionError:
        raise Mistake("It is nested too deeply. Work it out in several operations.") from None
    for node in nodes(parsed.select):
        _check(node, parsed)
    return parsed


def _depths(tree: object, depth: int = 0) -> Iterator[int]:
    yield depth
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _depths(child, depth + 1)


def _check(node: Node, parsed: Parsed) -> None:
    name = function_name(node)
    if name in functions.OF_THE_CLOCK or column_name(node).lower() in functions.OF_THE_CLOCK - {"now", "today", "ago"}:
        raise parsed.mistake(
            "Write {{today}} or a date such as date '2024-03-31', so that a resumed run agrees with itself.", node
        )
    if name in functions.RANDOM:
        raise parsed.mistake("Random values would differ each time. For random rows, use the sample operation.", node)
    if name in functions.OF_THE_SYSTEM or node.get("class") == "PARAMETER":
        raise parsed.mistake(f"“{name or '$'}” isn't available here. Write numbers with no currency sign.", node)
    if name == "&":
        raise parsed.mistake("To join texts, use concat(…) or ||. To ask for two things at once, use “and”.", node)
    if (
        name
        and node["class"] == "FUNCTION"
        and name not in {"if", "ifnull", "unnest", "date"}
        and name not in function_names()
    ):
        close = get_close_matches(name, sorted(functions.MODEST), 1, 0.7)
        meant = functions.FROM_SPREADSHEETS.get(name) or next(iter(close), "")
        raise parsed.mistake(f"There is no function “{name}”." + f" Try {meant}." * bool(meant), node)


def _syntax_mistake(text: str, error: Node, offset: int) -> Mistake:
    if error["error_type"] != "parser":
        return Mistake(
            "Write one SELECT. A query can only read; to spread values over columns, use the pivot operation."
        )
    bare = _QUOTED.sub(lambda quoted: " " * len(quoted[0]), text)
    if quote := re.search("['\"]", bare):
        return Mistake(f"This {quote[0]} opens a quote that is never closed.", quote.start(), len(text))
    opened = []
    for at, character in enumerate(bare):
        if character == "(":
            opened.append(at)
        elif character == ")" and not opened:
            return Mistake("This bracket closes nothing.", at, at + 1)
        elif character == ")":
            opened.pop()
    if opened:
        return Mistake("This bracket is never closed.", opened[-1], opened[-1] + 1)
    if offset and (semicolon := bare.find(";")) >= 0:
        return Mistake("Separate a function's values with commas.", semicolon, semicolon + 1)
    at, length = map(int, re.findall(r"\d+", error.get("location", "")) or (offset, 0))
    start, end = _place(text, at - offset, length)
    word = text[start:end]
    if not word or (not text[end:].strip() and (not word.isalnum() or word.lower() in ("and", "or", "not"))):
        return Mistake("Something is missing at the end.", start, end)
    hint = ' If it is a column, or part of a name with spaces, put the name in double quotes: "unit price".'
    return Mistake(f"“{word}” wasn't expected here.{hint * word.isidentifier()}", start, end)


def _place(text: str, start: int, length: int) -> tuple[int, int]:
    """DuckDB counts bytes."""
    encoded, start = text.encode(errors="replace"), max(0, start)
    return len(encoded[:start].decode(errors="ignore")), len(encoded[: start + length].decode(errors="ignore"))
