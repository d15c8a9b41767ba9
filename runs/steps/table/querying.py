"""The `sql` operation."""

from collections.abc import Mapping
from dataclasses import replace

import duckdb

from designer import limits
from designer.definition.steps.table_operations import Sql
from designer.formats.sql.mistakes import explained, message_of
from designer.formats.sql.reading import SOURCE, Parsed, read_query
from designer.formats.sql.rewriting import ColumnKind, Given, Rewriting
from designer.formats.sql.sandbox import named
from designer.formats.sql.trees import Node, column_name, literal, nodes, to_sql
from designer.formats.tables import column_labels
from designer.formats.tables.columns import listed
from runs.steps.table.formulas import takes_comma, with_empty_columns
from runs.steps.table.frame import Column, Frame, Remarks, fields_of, new_frame
from runs.steps.table.near_misses import near_misses
from runs.steps.table.typed import Typed, as_cells, typed
from runs.steps.table.values import ColumnValues

_Source = tuple[ColumnValues, Typed]


def query(
    operation: Sql, frame: Frame, others: Mapping[str, Frame], given: Mapping[str, Given], remarks: Remarks
) -> Frame:
    tables, db = {SOURCE: frame, **others}, frame.db
    parsed = read_query(operation.query, tuple(tables))
    used = {node["table_name"].lower() for node in nodes(parsed.select) if node.get("type") == "BASE_TABLE"}
    sources = {name: _sources(table, parsed) for name, table in tables.items() if name.lower() in used}
    by_label: dict[str, list[_Source]] = {}
    for columns in sources.values():
        for label, source in columns.items():
            by_label.setdefault(label.lower(), []).append(source)

    def run(if_empty: Typed) -> tuple[str, list[tuple[str, str]]]:
        def type_of(source: _Source) -> Typed:
            return if_empty if source[1].kind == "empty" else source[1]

        def kind_of(node: Node) -> ColumnKind | None:
            kinds = {type_of(source).kind for source in by_label.get(column_name(node).lower(), ())}
            return kinds.pop() if len(kinds) == 1 and column_name(node).lower() not in _aliases(parsed) else None

        views = []
        for name, columns in sources.items():
            fields = ", ".join(f"{type_of(source).value} AS {named(label)}" for label, source in columns.items())
            views.append(
                f"{named(name)} AS (FROM {db.create(f'SELECT {fields} FROM {tables[name].table} ORDER BY rowid')})"
            )
        select = to_sql(_with_names(Rewriting(parsed, kind_of, given).select(), parsed))
        start = f"WITH {', '.join(views)} " * bool(views)
        with db.timed():
            described = [(name, kind) for name, kind, *_ in db.execute(f"DESCRIBE {start}SELECT * FROM ({select})")]
            limits.COLUMNS.check(len(described), "The query's result")
            fields = ", ".join(f"r{at}" for at in range(len(described)))
            return db.create(
                f"{start}SELECT * FROM ({select}) AS result({fields}) LIMIT {limits.ROWS.value + 1}"
            ), described

    try:
        results, described = with_empty_columns(
            run, lambda: any(each.kind == "empty" for found in by_label.values() for _, each in found)
        )
    except duckdb.Error as error:
        mistake = explained(error)
        if "Referenced column" in (message := message_of(error)):
            present = "; ".join(f"{name} has {listed(list(labels))}" for name, labels in sources.items())
            mistake = type(mistake)(
                f"There is no column {message.split(' not found')[0].removeprefix('Referenced column ')}: {present}."
            )
        raise mistake from None
    computed = _computed(parsed)
    texts = {
        label: [values for values, _ in found]
        for label, found in by_label.items()
        if all(each.kind == "text" for _, each in found) and label not in computed
    }
    remarks.warnings += dict.fromkeys(near_misses(parsed, texts, db))
    return _as_frame(results, described, by_label, frame)


def _aliases(parsed: Parsed) -> set[str]:
    return {node["alias"].lower() for node in nodes(parsed.select) if "class" in node and node["alias"]}


def _computed(parsed: Parsed) -> set[str]:
    """The names that a WITH or a subquery gives to its results, and that the rest may use in place of a column's."""
    inner = (node for node in nodes(parsed.select) if node is not parsed.select)
    return {each["alias"].lower() for node in inner for each in node.get("select_list", ())}


def _with_names(select: Node, parsed: Parsed) -> Node:
    """A result with no `as` is named as it was written, and not after what it was rewritten to."""
    for new, old in zip(select.get("select_list", ()), parsed.select.get("select_list", ()), strict=True):
        if (
            not new["alias"]
            and new["class"] in ("FUNCTION", "WINDOW")
            and not any(each.get("class") == "STAR" for each in nodes(new))
        ):
            start, end = parsed.place_of(old)
            new["alias"] = parsed.text[start:end] if not old.get("is_operator") else ""
    return select


def _sources(frame: Frame, parsed: Parsed) -> dict[str, _Source]:
    """A column that the query only passes along stays text, and so is neither changed nor misread."""
    passed = {id(node) for node in _passed_along(parsed.select)}
    mentioned = {column_name(node).lower() for node in parsed.columns if id(node) not in passed}
    mentioned |= {name.lower() for node in nodes(parsed.select) for name in node.get("using_columns", ())}
    sources = {}
    for label, column in zip(column_labels(frame.header), frame.columns, strict=True):
        values = ColumnValues(frame, column)
        found = typed(values) if label.lower() in mentioned or _uses_unnamed(parsed) else Typed("text", column.cell)
        if found.unread:
            raise values.fault(found.unread, f"isn't {found.noun}. Correct it, or filter it out before the query.")
        sources[label] = values, found
    return sources


def _passed_along(select: Node) -> list[Node]:
    """The bare columns of a plain SELECT, which it can't group or order unless it names them again."""
    modifiers = select["modifiers"]
    orders = [order["expression"] for each in modifiers for order in each.get("orders", ())]
    is_plain = (
        select.get("aggregate_handling") == "STANDARD_HANDLING"
        and not select["group_expressions"]
        and all(each["type"] != "DISTINCT_MODIFIER" for each in modifiers)
        and all(each["class"] not in ("CONSTANT", "STAR") for each in orders)
    )
    return [node for node in select["select_list"] if column_name(node) and not node["alias"]] if is_plain else []


def _uses_unnamed(parsed: Parsed) -> bool:
    """Whether it may compare or order columns that it doesn't name, as `select * … order by 2` does."""
    found = list(nodes(parsed.select))
    by_number = any(literal(order["expression"], "INTEGER") for node in found for order in node.get("orders", ()))
    renames = any(node.get("column_name_alias") or node.get("aliases") for node in found)
    return renames or any(
        node.get("show_type")
        or node.get("ref_type") == "NATURAL"
        or node.get("class") == "POSITIONAL_REFERENCE"
        or (node.get("class") == "STAR" and (node["columns"] or by_number))
        for node in found
    )


def _as_frame(
    results: str, described: list[tuple[str, str]], by_label: Mapping[str, list[_Source]], frame: Frame
) -> Frame:
    db = frame.db
    limits.ROWS.check(db.value(f"SELECT count(*) FROM {results}"), "The query's result")
    columns: list[Column] = []
    cells: list[str] = []
    for at, (name, sql_type) in enumerate(described):
        column, cell = as_cells(name, f"r{at}", sql_type, comma=takes_comma(frame))
        fields = [cell]
        for values, found in by_label.get(name.lower(), ()):
            if as_written := _as_written(values, found, results, f"r{at}", sql_type):
                column, fields = replace(values.column, name=name), as_written
                break
        columns.append(column.stored_anew(db, original=len(fields) > 1))
        cells += fields
    named_cells = ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, fields_of(columns), strict=True))
    return new_frame(
        "the query's result", columns, db, db.create(f"SELECT {named_cells} FROM {results} ORDER BY rowid")
    )


def _as_written(values: ColumnValues, found: Typed, results: str, field: str, sql_type: str) -> list[str]:
    """If the result's column holds only values of its namesake: SQL for the fields of their cells in the source."""
    db, fields = values.frame.db, values.column.fields
    if (
        found.kind == "empty"
        or db.execute(f"DESCRIBE SELECT {found.value} FROM {values.frame.table}")[0][1] != sql_type
    ):
        return []
    rows = f"(SELECT rowid AS r, {found.value} AS value, {', '.join(fields)} FROM {values.frame.table})"
    firsts = ", ".join(f"arg_min_null({each}, r) AS {each}" for each in fields)
    spellings = db.create(f"SELECT value, {firsts} FROM {rows} GROUP BY value")
    if db.execute(
        f"SELECT 1 FROM {results} ANTI JOIN {spellings} ON value = {field} WHERE {field} IS NOT NULL LIMIT 1"
    ):
        return []
    return [f"coalesce((SELECT {each} FROM {spellings} WHERE value = {field}), '')" for each in fields]
