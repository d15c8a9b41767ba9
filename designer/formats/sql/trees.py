"""DuckDB's own parse of a SELECT, as JSON. Only text that is written anew from such a tree is ever run."""

import json
import threading
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

from designer.formats.sql.sandbox import connect, seal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Node: TypeAlias = dict[str, Any]

_parsing = threading.Lock()


@cache
def _parser() -> "DuckDBPyConnection":
    seal(connection := connect(100))
    return connection


def _ask(sql: str, *parameters: str) -> list[Any]:
    with _parsing:
        return [row[0] for row in _parser().execute(sql, parameters).fetchall()]


@lru_cache(maxsize=256)
def _serialized(sql: str) -> str:
    return str(_ask("SELECT json_serialize_sql(?)", sql)[0])


def parse(sql: str) -> Node:
    """Has `statements`, or else `error`."""
    tree: Node = json.loads(_serialized(sql))
    return tree


def to_sql(select: Node) -> str:
    return str(
        _ask("SELECT json_deserialize_sql(?)", json.dumps({"error": False, "statements": [{"node": select}]}))[0]
    )


@cache
def function_names() -> frozenset[str]:
    return frozenset(_ask("SELECT DISTINCT lower(function_name) FROM duckdb_functions()"))


@cache
def aggregate_names() -> frozenset[str]:
    return frozenset(_ask("SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"))


@cache
def keywords() -> frozenset[str]:
    return frozenset(_ask("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"))


def nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def rewritten(tree: Any, change: Callable[[Node], Node]) -> Any:
    """A copy in which each expression is what `change` makes of it, the innermost first."""
    if isinstance(tree, list):
        return [rewritten(child, change) for child in tree]
    if not isinstance(tree, dict):
        return tree
    node = {key: rewritten(child, change) for key, child in tree.items()}
    return change(node) | {"alias": node["alias"]} if "class" in node else node


def expression(sql: str, **holes: Node) -> Node:
    """Our own SQL as a node, with the names in `holes` filled in."""
    [node] = parse(f"SELECT {sql}")["statements"][0]["node"]["select_list"]
    filled: Node = rewritten(node, lambda each: holes.get(column_name(each), each))
    return filled


def column_name(node: Node) -> str:
    return node["column_names"][-1] if node.get("class") == "COLUMN_REF" else ""


def function_name(node: Node) -> str:
    return node["function_name"].lower() if node.get("class") in ("FUNCTION", "WINDOW") else ""


def literal(node: Node, *kinds: str) -> str | None:
    """Its text, if the node is a constant of one of these kinds: STRING, INTEGER or NUMERIC."""
    return (
        node["literal"].get("text", "")
        if node.get("class") == "CONSTANT" and node["literal"]["kind"] in kinds
        else None
    )


def own_tables(select: Node) -> list[str]:
    """The names of the tables that it defines with WITH, at any depth."""
    return [entry["key"] for node in nodes(select) for entry in node.get("cte_map", {}).get("map", ())]
