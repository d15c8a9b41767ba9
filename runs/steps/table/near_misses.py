"""Texts that a query tells apart, though they differ only in case or in outer spaces, which no page shows."""

from collections.abc import Iterator, Mapping

from designer.formats.sql.reading import Parsed
from designer.formats.sql.trees import Node, column_name, literal, nodes
from runs.steps.table.database import Database
from runs.steps.table.values import ColumnValues

_FOLDED = r"lower(regexp_replace(text, '^[\s\pZ]+|[\s\pZ]+$', '', 'g'))"
_GROUPS_ALL = "FORCE_AGGREGATES"


def near_misses(parsed: Parsed, texts: Mapping[str, list[ColumnValues]], db: Database) -> Iterator[str]:
    """A warning for each comparison that has one. `texts` are the text columns, by their names in lower case."""
    for names, constants in dict.fromkeys(_compared(parsed)):
        columns = [values for name in names for values in texts.get(name.lower(), ())]
        if columns and (pair := _pair(columns, constants, db)):
            name = next(name for name in names if name.lower() in texts)
            function = "trim(…)" if pair[0].strip() == pair[1].strip() else "lower(trim(…))"
            yield (
                f"The query takes “{pair[0][:80]}” and “{pair[1][:80]}” in “{name}” for different values, though only "
                f"their case or outer spaces differ. If they are one thing, write {function} around what it compares."
            )


def _compared(parsed: Parsed) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """The bare columns and the fixed texts of each test for equality, join and grouping."""
    for node in nodes(parsed.select):
        sides: list[Node] = []
        if node.get("type") in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL"):
            sides = [node["left"], node["right"]]
        elif node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN"):
            sides = node["children"]
        if all(column_name(side) or literal(side, "STRING") for side in sides):
            constants = (literal(side, "STRING") for side in sides)
            yield tuple(filter(None, map(column_name, sides))), tuple(filter(None, constants))
        keys = [*node.get("using_columns", ()), *map(column_name, _grouped_by(node))]
        yield from (((name,), ()) for name in keys)


def _grouped_by(node: Node) -> list[Node]:
    results = node.get("select_list", [])
    if node.get("aggregate_handling") == _GROUPS_ALL:
        return list(results)
    by_number = {str(number): result for number, result in enumerate(results, 1)}
    return [by_number.get(literal(key, "INTEGER") or "", key) for key in node.get("group_expressions", ())]


def _pair(columns: list[ColumnValues], constants: tuple[str, ...], db: Database) -> tuple[str, str] | None:
    """With `constants`, only a cell that nearly is one of them counts."""
    cells = [f"SELECT {each.cell} AS text, false AS is_fixed FROM {each.frame.table}" for each in columns]
    texts = " UNION ".join([*cells, *["SELECT ?, true"] * len(constants)])
    wanted = "bool_or(is_fixed) AND count(DISTINCT text) > count(*) FILTER (is_fixed)" if constants else "true"
    found = db.execute(
        f"SELECT min(text), max(text) FROM (SELECT DISTINCT * FROM ({texts})) WHERE {_FOLDED} <> '' "
        f"GROUP BY {_FOLDED} HAVING min(text) <> max(text) AND {wanted} ORDER BY 1 LIMIT 1",
        *constants,
    )
    return (found[0][0], found[0][1]) if found else None
