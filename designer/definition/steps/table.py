from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from designer.definition.base import Part, Problem, Step, setting
from designer.definition.steps.branch import Comparison, Operand


class Filter(Part):
    op: Literal["filter"]
    column: str = setting("", "Column", needed=True)
    test: Comparison = setting("==", "Comparison")
    value: Operand = setting(None, "Value", references=True)

    def problems(self) -> Iterator[Problem]:
        if self.test not in ("==", "!=", "empty", "not_empty") and self.value in (None, ""):
            yield Problem(("value",), f"“{self.test}” needs a value to compare with.")


class Sort(Part):
    op: Literal["sort"]
    by: list[str] = setting([], "By", needed=True, editor="column_names")
    descending: bool = setting(False, "Largest first")


class Select(Part):
    op: Literal["select"]
    columns: list[str] = setting([], "Columns to keep", needed=True, editor="column_names")


class Rename(Part):
    op: Literal["rename"]
    names: dict[str, str] = setting({}, "Old and new names", needed=True)


class Dedupe(Part):
    op: Literal["dedupe"]
    by: list[str] = setting([], "By", "Empty compares whole rows.", editor="column_names")


class Top(Part):
    op: Literal["top"]
    count: int = setting(10, "Rows to keep", ge=0)


class Append(Part):
    op: Literal["append"]
    table: str = setting("", "Other table", needed=True, references=True, editor="source")


class Join(Part):
    op: Literal["join"]
    table: str = setting("", "Other table", needed=True, references=True, editor="source")
    on: str | list[str] = setting("", "On column", needed=True, editor="column_names")
    other_on: str | list[str] = setting("", "Its name in the other table", editor="column_names")
    how: Literal["left", "inner", "outer"] = setting("left", "Rows to keep")

    @property
    def keys(self) -> list[str]:
        return _names(self.on)

    @property
    def other_keys(self) -> list[str]:
        return _names(self.other_on or self.on)

    def problems(self) -> Iterator[Problem]:
        if self.on and len(self.keys) != len(self.other_keys):
            yield Problem(("other_on",), f"Name as many columns as the join is on: {len(self.keys)}.")


def _names(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


class Aggregate(Part):
    name: str = setting("", "Name", needed=True)
    fn: Literal["count", "sum", "mean", "min", "max", "list"] = setting("count", "Function")
    column: str = setting("", "Of column", "Without one, count counts rows.")

    def problems(self) -> Iterator[Problem]:
        if self.fn != "count" and not self.column.strip():
            yield Problem(("column",), f"Name the column to take the {self.fn} of.")


class Group(Part):
    op: Literal["group"]
    by: list[str] = setting([], "By", "Empty gives one row for the whole table.", editor="column_names")
    values: list[Aggregate] = setting([], "Values", needed=True)


Operation = Annotated[Filter | Sort | Select | Rename | Dedupe | Top | Append | Join | Group, Field(discriminator="op")]


class TableStep(Step):
    title = "Table"
    purpose = "Filter, sort, join or count rows exactly, with no model."
    icon = "table"
    is_tool = True
    formats = frozenset({"table"})

    type: Literal["table"]
    source: str = setting(
        "", "Source", "A CSV or Excel file, or a step's table.", needed=True, references=True, editor="source"
    )
    operations: list[Operation] = setting([], "Operations", "Applied in order.", needed=True, editor="operations")
    decimal_mark: Literal["auto", "point", "comma"] = setting(
        "auto", "Decimal mark", "How to read 1,234 or 1.234 where the rest of the column doesn't tell.", advanced=True
    )
    escape_formulas: bool = setting(
        True, "Guard formulas", "Put ' before cells that a spreadsheet would run as formulas.", advanced=True
    )

    def gives(self) -> list[str]:
        return ["text", "table", "rows"]
