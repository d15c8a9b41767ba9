"""A step's examples, once rows have been taught to it. They are in the agent, so they travel wherever it does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from designer.definition.account import Survey
from designer.definition.base import Part, Problem, setting
from designer.definition.shapes import Known, Shape
from designer.formats.tables.columns import folded
from designer.wording import clipped

MOST_TAUGHT = 1_000


class TaughtRow(Part):
    cells: list[str]  # under `sent`
    answer: list[list[str]]  # under `filled`, for each output row


class Examples(Part):
    """The names stand once, apart from the rows, so that they can follow a renamed column."""

    table: str = setting("", "Table", "A file, or an earlier step's table.", references=True, editor="optional_source")
    sent: list[str] = []
    filled: list[str] = []
    taught: list[TaughtRow] = []

    def problems(self) -> Iterator[Problem]:
        if len(self.taught) > MOST_TAUGHT:
            message = f"A step can be taught {MOST_TAUGHT:,} rows. For more, give it a table of examples."
            yield Problem(("taught",), message)
        for index, row in enumerate(self.taught):
            if len(row.cells) != len(self.sent) or any(len(line) != len(self.filled) for line in row.answer):
                yield Problem(("taught", index), "This example's cells don't match the columns. Remove it.")

    def survey(self, survey: Survey, source: Shape, asked: Sequence[Known]) -> None:
        # Neither shape is complete: a taught column that has since gone is passed over, and is no problem.
        survey.columns(replace(source, complete=False), self.sent, "sent")
        filled = survey.columns(Shape(tuple(asked)), self.filled, "filled")
        for place, column in enumerate(filled):
            if column.choices:
                self._survey_choices(survey, place, column)

    def _survey_choices(self, survey: Survey, place: int, column: Known) -> None:
        choices = set(map(folded, column.choices))
        for index, row in enumerate(self.taught):
            for number, line in enumerate(row.answer):
                cell, here = "".join(line[place : place + 1]), survey.at("taught", index, "answer", number)
                is_list = column.type == "multi_choice"
                values = [value.strip() for value in cell.split(";")] if is_list else [cell]
                for value in values:
                    here.compares(column, "contains" if is_list else "==", value, place)
                if gone := next((value for value in values if folded(value) not in {*choices, ""}), None):
                    message = f"A taught example has “{clipped(gone.strip(), 80)}”, which is no longer a choice of "
                    here.problem(f"{message}“{column.name}”. Remove the example, or add the choice.", place)


def without_taught(step: Any) -> Any:
    """A step's JSON for a model that designs the agent. It has no need of people's rows."""
    examples = step.get("examples") if isinstance(step, dict) else None
    return step | {"examples": examples.get("table", "")} if isinstance(examples, dict) else step


def with_taught(step: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """`step`, as such a model wrote it, with the rows that were taught to the step that it replaces."""
    examples, table = old.get("examples"), step.get("examples", "")
    if not (isinstance(examples, dict) and isinstance(table, str) and step.get("type") == old.get("type")):
        return step
    return step | {"examples": examples | {"table": table} if table or "table" in examples else examples}
