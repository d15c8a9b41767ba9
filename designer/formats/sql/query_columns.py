"""Which of the names in a query are columns of its tables, and not names that the query gives itself."""

from collections.abc import Iterator
from typing import NamedTuple

from designer.formats.sql.reading import Parsed, as_typed
from designer.formats.sql.trees import Node, column_name, function_name, nodes, own_tables

_PLAIN_SOURCES = ("BASE_TABLE", "JOIN", "SUBQUERY", "EMPTY")


class Mention(NamedTuple):
    table: str  # in lower case, or empty if it may be any that the query reads
    name: str


def tables_read(query: Parsed) -> dict[str, str]:
    """By what the query calls each, all in lower case. Those that it defines with WITH are left out."""
    own = set(map(str.lower, own_tables(query.select)))
    read = (node for node in nodes(query.select) if node.get("type") == "BASE_TABLE")
    named = {(node["alias"] or node["table_name"]).lower(): node["table_name"].lower() for node in read}
    return {alias: table for alias, table in named.items() if table not in own}


def mentions(query: Parsed) -> list[tuple[Mention, Node]]:
    tables, given = tables_read(query), _names_given(query)
    relations = {node["alias"].lower() for node in nodes(query.select) if "alias" in node} | given
    shadowed = {id(node) for node in _shadowed(query)}
    found = []
    for node in query.columns:
        *qualifiers, name = node["column_names"]
        qualifier = ".".join(qualifiers).lower()
        if qualifier in tables:
            found.append((Mention(tables[qualifier], name), node))
        elif (not qualifier or qualifier in relations) and (
            id(node) in shadowed or name.lower() not in relations | tables.keys()
        ):
            found.append((Mention("", name), node))
    return found


def names_only_its_tables_columns(query: Parsed) -> bool:
    """If not, a name that none of its tables has may still be right."""
    found = list(nodes(query.select))
    sources = [node[side] for node in found for side in ("from_table", "left", "right") if node.get(side)]
    sources = [source for source in sources if "sample" in source and not source["type"].endswith("_NODE")]
    # A subquery's column with no `as` is named as it was written, and a repeated one gets a suffix.
    is_nested = sum(node.get("type") == "SELECT_NODE" for node in found) > 1
    return (
        all(source["type"] in _PLAIN_SOURCES and not source.get("column_name_alias") for source in sources)
        and not any(node.get("rename_list") or node.get("columns") or function_name(node) == "unnest" for node in found)
        and not (is_nested and any(not each.name.replace("_", "").isalpha() for each, _ in mentions(query)))
    )


def with_column_renamed(query: Parsed, old: Mention, new: str) -> str:
    text = query.text
    places = {(query.place_of(node), tuple(node["column_names"][:-1])) for each, node in mentions(query) if each == old}
    for (start, end), qualifiers in sorted(places, reverse=True):
        text = text[:start] + ".".join(map(as_typed, (*qualifiers, new))) + text[end:]
    return text


def _names_given(query: Parsed) -> set[str]:
    lists = (node.get(key) or () for node in nodes(query.select) for key in ("aliases", "column_name_alias"))
    return {name.lower() for names in (*lists, own_tables(query.select)) for name in names}


def _shadowed(query: Parsed) -> Iterator[Node]:
    """Where `sum(amount) as amount` means the table's column, which is everywhere but alone in ORDER BY or HAVING."""
    for select in (node for node in nodes(query.select) if node.get("type") == "SELECT_NODE"):
        results = ((each["alias"].lower(), each) for each in select["select_list"] if each["alias"])
        names = {alias for alias, each in results if any(column_name(node).lower() == alias for node in nodes(each))}
        late = [node for node in nodes([select["modifiers"], select["having"]]) if function_name(node)]
        parts = [select["select_list"], select["where_clause"], select["group_expressions"], late]
        if select["from_table"].get("table_name", "").lower() in tables_read(query).values():
            yield from (node for node in nodes(parts) if column_name(node).lower() in names)
