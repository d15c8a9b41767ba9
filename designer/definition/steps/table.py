from typing import Annotated, Literal

from pydantic import Field

from designer.definition.base import Part, Step, setting
from designer.definition.steps.branch import Comparison, Operand


class Filter(Part):
    op: Literal["filter"]
    column: str = setting("", "Column", needed=True)
    test: Comparison = setting("==", "Comparison")
    value: Operand = setting(None, "Value", references=True)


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


class Aggregate(Part):
    name: str = setting("", "Name", needed=True)
    fn: Literal["count", "sum", "mean", "min", "max", "list"] = setting("count", "Function")
    column: str = setting("", "Of column")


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

    def gives(self) -> list[str]:
        return ["text", "table", "rows"]
