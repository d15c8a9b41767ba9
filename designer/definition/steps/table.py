from collections.abc import Iterator
from typing import Literal

from designer.definition.account import Survey
from designer.definition.base import Problem, Step, setting
from designer.definition.reading import DateOrder, KeepOrSkip, total_row_setting
from designer.definition.shapes import Gives, Shape, count
from designer.definition.steps.table_operations import Operation, Sql


class TableStep(Step):
    title = "Table"
    purpose = "Calculate, filter, sort, join or count rows exactly, with no model."
    advice = (
        "Do all arithmetic and fixed rules with compute. A formula is one DuckDB SQL expression over the row's "
        """columns: round(qty * "unit price", 2), if(amount > {{limit}} and team = 'billing', 'high', 'low'), """
        "{{today}} - due, "
        "sum(amount) over (partition by invoice). filter takes a formula, or else column, test and value. Use sql only "
        "where no other operation fits. "
        "To answer questions about a big table, make this an agent's tool whose one operation is sql with no query."
    )
    icon = "table"
    is_tool = True
    reads_values = True
    formats = frozenset({"table"})

    type: Literal["table"]
    source: str = setting(
        "", "Source", "A CSV or Excel file, or a step's table.", needed=True, references=True, editor="source"
    )
    operations: list[Operation] = setting([], "Operations", "Applied in order.", needed=True, editor="operations")
    decimal_mark: Literal["auto", "point", "comma"] = setting(
        "auto", "Decimal mark", "How to read 1,234 or 1.234 where the rest of the column doesn't tell.", advanced=True
    )
    date_order: DateOrder = setting(
        "auto", "Date order", "How to read 01/02/2024 where neither its column nor its file tells.", advanced=True
    )
    total_row: KeepOrSkip = total_row_setting()
    escape_formulas: bool = setting(
        True, "Guard formulas", "Put ' before cells that a spreadsheet would run as formulas.", advanced=True
    )

    @property
    def open_query(self) -> int | None:
        """The place of the operation whose query an agent writes when it calls this step."""
        return next(iter(self._without_a_query()), None) if self.tool_of else None

    def _without_a_query(self) -> list[int]:
        return [at for at, each in enumerate(self.operations) if isinstance(each, Sql) and not each.query.strip()]

    def optional_arguments(self) -> list[str]:
        return [] if self.open_query is None else ["operations"]

    def problems(self) -> Iterator[Problem]:
        for at in self._without_a_query():
            if at != self.open_query:
                yield Problem(("operations", at, "query"), "“Query” is missing. Fill it in.")

    def gives(self) -> list[str]:
        return ["text", "table", "rows"]

    def survey(self, survey: Survey) -> Gives:
        table = survey.table(self.source)
        for index, operation in enumerate(self.operations):
            table = operation.survey(table, survey.at("operations", index))
        # A tool node's agent may still bring the operations.
        return Gives(table if self.operations else Shape(), values={"rows": count("rows")})
