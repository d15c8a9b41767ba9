"""What a Table step can do to a table: each operation's settings, and the columns that it uses and makes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from designer.definition.account import Operand, Survey
from designer.definition.base import Part, Problem, setting
from designer.definition.references import references_in
from designer.definition.shapes import Known, Shape
from designer.definition.steps.branch import Comparison
from designer.formats.sql.mistakes import Mistake
from designer.formats.sql.query_columns import mentions, names_only_its_tables_columns, tables_read
from designer.formats.sql.reading import SOURCE, Parsed, read_formula, read_query
from designer.formats.sql.trees import Node, column_name
from designer.formats.tables.columns import folded

Match = Literal["exact", "loose"]
Function = Literal["count", "sum", "mean", "min", "max", "list"]
_LOOSE = "Loose ignores case, accents, punctuation and spacing."


class TableOperation(Part):
    def survey(self, table: Shape, survey: Survey) -> Shape:
        """Records the columns of `table` that it uses, and returns the columns of its result."""
        return Shape()

    @property
    def other_tables(self) -> dict[str, str]:
        """The settings that stand for other tables, each under a name."""
        return {}

    @property
    def sql(self) -> str:
        """Its formula or query, if it has one."""
        return ""

    @property
    def is_modest(self) -> bool:
        """Whether it is sure to be quick on a small table."""
        try:
            return not self.sql.strip() or read_formula(self.sql).is_modest
        except Mistake:
            return True  # it fails before anything is run


def _formula_problems(formula: str) -> Iterator[Problem]:
    try:
        if formula.strip():
            read_formula(formula)
    except Mistake as mistake:
        yield Problem(("formula",), str(mistake))


def _survey_formula(formula: str, table: Shape, survey: Survey) -> None:
    survey.columns(table, [], "formula")
    with suppress(Mistake):  # which `problems` reports
        for name in dict.fromkeys(map(column_name, read_formula(formula).columns)):
            survey.column(table, name, "formula")
        for name, text, _ in read_formula(formula).texts_looked_for:
            if (column := table.find(name)) and column.choices:
                survey.compares(column, "==", text, "formula")


class Compute(TableOperation):
    op: Literal["compute"]
    name: str = setting("", "New column", needed=True, followed=True)
    formula: str = setting(
        "", "Formula", "Such as round(qty * price, 2).", needed=True, references=True, editor="formula"
    )

    @property
    def sql(self) -> str:
        return self.formula

    def survey(self, table: Shape, survey: Survey) -> Shape:
        _survey_formula(self.formula, table, survey)
        return table.plus([survey.makes(self.name)])

    def problems(self) -> Iterator[Problem]:
        return _formula_problems(self.formula)


def _is_whole_table(result: Node, query: Parsed) -> bool:
    """Whether it is a plain `*`, in a query of just one of the step's tables."""
    changes = ("columns", "exclude_list", "qualified_exclude_list", "replace_list", "rename_list")
    source = query.select["from_table"]
    is_plain = source.get("table_name", "").lower() in tables_read(query).values() and not source["column_name_alias"]
    return result["class"] == "STAR" and not any(map(result.get, changes)) and is_plain


class Sql(TableOperation):
    op: Literal["sql"]
    query: str = setting(
        "",
        "Query",
        "One SELECT, in which the table so far is source. In a tool, leave it empty for the agent to write.",
        references=True,
        editor="formula",
    )
    tables: dict[str, str] = setting(
        {},
        "Other tables",
        "The name that the query uses, and the table that it stands for.",
        references=True,
        editor="tables",
    )

    @property
    def other_tables(self) -> dict[str, str]:
        return self.tables

    @property
    def sql(self) -> str:
        return self.query

    @property
    def is_modest(self) -> bool:
        return False

    def survey(self, table: Shape, survey: Survey) -> Shape:
        survey.columns(table, [], "query")
        try:
            query = read_query(self.query, (SOURCE, *self.tables))
        except Mistake:
            return Shape()
        given = {SOURCE: table} | {name.lower(): survey.table(each) for name, each in self.tables.items()}
        shapes = {name: given[name] for name in tables_read(query).values() if name in given}
        shapes[""] = Shape(
            tuple({folded(column.name): column for each in shapes.values() for column in each.columns}.values()),
            bool(shapes) and all(each.complete for each in shapes.values()),
        )
        is_sure, found = names_only_its_tables_columns(query), mentions(query)
        for name, column in dict.fromkeys(each for each, _ in found):
            survey.queried(shapes[name] if is_sure else replace(shapes[name], complete=False), column, name, "query")
        # A column that is passed along stays the one it was, so a rename goes on to later steps.
        passed = {id(node): shapes[each.table].find(each.name) for each, node in found if not node["alias"]}
        known: list[Known] = []
        for node, name in zip(query.select.get("select_list", ()), query.result_names, strict=False):
            if _is_whole_table(node, query):
                known += shapes[""].columns
            elif name:
                known.append(replace(passed.get(id(node)) or survey.at("query", name).makes(name), name=name))
        return Shape.of(known) if all(query.result_names) else Shape().plus(known)

    def problems(self) -> Iterator[Problem]:
        names = [name.strip().lower() for name in (SOURCE, *self.tables)]
        if len(set(names)) < len(names) or not all(name[:1].isalpha() for name in names):
            yield Problem(
                ("tables",), f"Give each table a name of its own that starts with a letter, and not “{SOURCE}”."
            )
        try:
            if self.query.strip():
                read_query(self.query, (SOURCE, *self.tables))
        except Mistake as mistake:
            yield Problem(("query",), str(mistake))


class Filter(TableOperation):
    op: Literal["filter"]
    column: str = setting("", "Column", needed=True)
    test: Comparison = setting("==", "Comparison")
    value: Operand = setting(None, "Value", "A text, number or date to compare with, or a reference.", references=True)
    value_is: Literal["auto", "text", "column"] = setting(
        "auto", "Value is", "With “column”, the value names another column to compare with, row by row."
    )
    formula: str = setting(
        "",
        "Or a formula",
        "In place of the above, such as amount > 500 and team = 'billing'.",
        references=True,
        editor="formula",
    )

    @property
    def sql(self) -> str:
        return self.formula

    def missing(self) -> list[str]:
        return [] if self.formula.strip() else super().missing()

    def survey(self, table: Shape, survey: Survey) -> Shape:
        survey.columns(table, [], "formula")
        if self.formula.strip():
            _survey_formula(self.formula, table, survey)
            return table
        tested = survey.column(table, self.column, "column")
        if self.value_is != "column":
            # With no table to look in, a value is not mistaken for one of its columns.
            survey.compares(tested, self.test, self.value, "value", of=table if self.value_is == "auto" else Shape())
        elif isinstance(self.value, str) and not references_in(self.value):
            survey.column(table, self.value, "value")
        return table

    def problems(self) -> Iterator[Problem]:
        if self.formula.strip():
            yield from _formula_problems(self.formula)
            if self.column.strip():
                yield Problem(("formula",), "Filter by a column or by a formula. Empty one, or add a second filter.")
        elif self.test not in ("==", "!=", "empty", "not_empty") and self.value in (None, ""):
            yield Problem(("value",), f"“{self.test}” needs a value to compare with.")


class Sort(TableOperation):
    op: Literal["sort"]
    by: list[str] = setting([], "By", needed=True, editor="column_names")
    descending: bool = setting(False, "Largest first")
    as_text: bool = setting(False, "Sort as text", "By the characters, even where cells look like numbers or dates.")

    def survey(self, table: Shape, survey: Survey) -> Shape:
        survey.columns(table, self.by, "by")
        return table


class Select(TableOperation):
    op: Literal["select"]
    columns: list[str] = setting([], "Columns to keep", needed=True, editor="column_names")

    def survey(self, table: Shape, survey: Survey) -> Shape:
        kept = survey.columns(table, self.columns, "columns")
        return Shape.of(kept) if kept else table


class Rename(TableOperation):
    op: Literal["rename"]
    names: dict[str, str] = setting({}, "Old and new names", needed=True, followed=True)

    def survey(self, table: Shape, survey: Survey) -> Shape:
        survey.columns(table, [], "names")
        olds = [survey.column(table, old, "names", is_key=True) for old in self.names]
        pairs = zip(olds, self.names.values(), strict=True)
        renamed = {old: replace(old, name=new or old.name, wanted_name="") for old, new in pairs}
        columns = [renamed.pop(column, column) for column in table.columns]
        result = replace(table, columns=(*columns, *renamed.values()))
        for new in self.names.values():
            if not new.strip() or result.names.count(new) > 1:
                survey.problem(f"The new name “{new}” is empty, or another column has it. Choose another.", "names")
        return result


class Dedupe(TableOperation):
    op: Literal["dedupe"]
    by: list[str] = setting([], "By", "Empty compares whole rows.", editor="column_names")
    match: Match = setting("exact", "Match", _LOOSE)

    def survey(self, table: Shape, survey: Survey) -> Shape:
        survey.columns(table, self.by, "by")
        return table


class Top(TableOperation):
    op: Literal["top"]
    count: int = setting(10, "Rows to keep", ge=0)

    def survey(self, table: Shape, survey: Survey) -> Shape:
        return table


class RandomSample(TableOperation):
    op: Literal["sample"]
    count: int = setting(100, "Rows to keep", ge=0)
    seed: int = setting(0, "Seed", "The same seed draws the same rows each time.")

    def survey(self, table: Shape, survey: Survey) -> Shape:
        return table


class Append(TableOperation):
    op: Literal["append"]
    table: str = setting("", "Other table", needed=True, references=True, editor="source")

    @property
    def other_tables(self) -> dict[str, str]:
        return {"table": self.table}

    def survey(self, table: Shape, survey: Survey) -> Shape:
        other = survey.table(self.table)
        ours = tuple(_appended(column, other) for column in table.columns)
        theirs = [_appended(column, table) for column in other.columns if not table.find(column.name)]
        return replace(table, columns=ours).plus(theirs, complete=other.complete)


def _appended(column: Known, other: Shape) -> Known:
    """The column after the other table's column of the same name has been appended to it."""
    namesake = other.find(column.name)
    if not namesake and other.complete:
        return column
    if not namesake or namesake.type != column.type:
        return replace(column, type="", choices=())
    both = dict.fromkeys((*column.choices, *namesake.choices)) if column.choices and namesake.choices else ()
    return replace(column, choices=tuple(both))


class Join(TableOperation):
    op: Literal["join"]
    table: str = setting("", "Other table", needed=True, references=True, editor="source")
    on: str | list[str] = setting("", "On column", needed=True, editor="column_names")
    other_on: str | list[str] = setting("", "Its name in the other table", editor="column_names")
    how: Literal["left", "inner", "outer"] = setting("left", "Rows to keep")
    match: Match = setting("exact", "Match", _LOOSE)

    @property
    def other_tables(self) -> dict[str, str]:
        return {"table": self.table}

    @property
    def keys(self) -> list[str]:
        return _names(self.on)

    @property
    def other_keys(self) -> list[str]:
        return _names(self.other_on or self.on)

    def survey(self, table: Shape, survey: Survey) -> Shape:
        other = survey.table(self.table)
        keys = survey.columns(table, self.on, "on")
        other_keys = survey.columns(other, self.other_on, "other_on")
        if not self.other_on:
            survey.implies("other_on", "on")
            other_keys = survey.columns(other, self.on, "on")
            survey.columns(table, [], "on")  # the picker offers this table's columns
        if self.how == "outer":  # the other table's keys come in too
            loose = [replace(each, type="", choices=()) if each in keys else each for each in table.columns]
            table = replace(table, columns=tuple(loose))
        return table.plus([column for column in other.columns if column not in other_keys], complete=other.complete)

    def problems(self) -> Iterator[Problem]:
        if self.on and len(self.keys) != len(self.other_keys):
            yield Problem(("other_on",), f"Name as many columns as the join is on: {len(self.keys)}.")


def _names(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


class Aggregate(Part):
    name: str = setting("", "Name", needed=True, followed=True)
    fn: Function = setting("count", "Function")
    column: str = setting("", "Of column", "Without one, count counts rows.")

    def survey(self, table: Shape, survey: Survey) -> Known:
        column = survey.column(table, self.column, "column")
        if self.fn in ("sum", "mean") and (held := column.words_held):
            survey.problem(f"“{column.name}” is {held}, so it has no {self.fn}. Choose a number column.", "column")
        if self.fn in ("min", "max"):
            return survey.makes(self.name, column.type, column.choices)
        return survey.makes(self.name, {"count": "integer", "list": ""}.get(self.fn, "number"))

    def problems(self) -> Iterator[Problem]:
        if self.fn != "count" and not self.column.strip():
            yield Problem(("column",), f"Name the column to take the {self.fn} of.")


class Group(TableOperation):
    op: Literal["group"]
    by: list[str] = setting([], "By", "Empty gives one row for the whole table.", editor="column_names")
    values: list[Aggregate] = setting([], "Values", needed=True)
    match: Match = setting("exact", "Match", _LOOSE)

    def survey(self, table: Shape, survey: Survey) -> Shape:
        keys = dict.fromkeys(survey.columns(table, self.by, "by"))
        by = [replace(key, type="choice") if key.type == "multi_choice" else key for key in keys]
        values = [value.survey(table, survey.at("values", index)) for index, value in enumerate(self.values)]
        return Shape.of(by).plus(values)


def _as_one_name(names: object) -> object:
    """The chat knows `columns` as a list, since that is what `select` takes."""
    return names[0] if isinstance(names, list) and len(names) == 1 else names


class Cluster(TableOperation):
    op: Literal["cluster"]
    by: Annotated[list[str], BeforeValidator(_names)] = setting(
        [], "By", "Names that are nearly the same get one number.", needed=True, editor="column_names"
    )
    name: str = setting("cluster", "New column", followed=True)

    def survey(self, table: Shape, survey: Survey) -> Shape:
        survey.columns(table, self.by, "by")
        return table.plus([survey.makes(self.name.strip() or "cluster", "integer")])


class Pivot(TableOperation):
    op: Literal["pivot"]
    rows: list[str] = setting([], "A row for each", needed=True, editor="column_names")
    columns: Annotated[str, BeforeValidator(_as_one_name)] = setting("", "A column for each", needed=True)
    fn: Function = setting("count", "Function")
    value: str = setting("", "Of column", "Without one, count counts rows.")

    def survey(self, table: Shape, survey: Survey) -> Shape:
        keys = dict.fromkeys(survey.columns(table, self.rows, "rows"))
        survey.column(table, self.columns, "columns")
        survey.column(table, self.value, "value")
        return Shape().plus(replace(key, type="choice") if key.type == "multi_choice" else key for key in keys)

    def problems(self) -> Iterator[Problem]:
        if self.fn != "count" and not self.value.strip():
            yield Problem(("value",), f"Name the column to take the {self.fn} of.")


Operation = Annotated[
    Filter
    | Compute
    | Sort
    | Select
    | Rename
    | Dedupe
    | Top
    | RandomSample
    | Append
    | Join
    | Group
    | Pivot
    | Cluster
    | Sql,
    Field(discriminator="op"),
]
