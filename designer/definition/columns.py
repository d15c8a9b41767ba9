"""A typed value that a model is asked for: a batch's column, or an agent step's field."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from designer.definition.base import Part, Problem, setting

ColumnType = Literal["text", "number", "integer", "boolean", "date", "choice", "multi_choice", "quote", "lookup"]


class Column(Part):
    name: str = setting("", "Name", needed=True)
    description: str = setting("", "Description", "What belongs here, as you would tell a colleague.")
    type: ColumnType = setting("text", "Type")
    choices: list[str] = setting([], "Choices", "The only values allowed, for a choice or a multiple choice.")
    optional: bool = setting(False, "May stay empty", "For values that are not always stated.")
    table: str = setting(
        "", "Master list", "For a lookup: the table to match against.", references=True, editor="source"
    )
    column: str = setting("", "Column of the master list", "For a lookup: the column that holds the values.")
    match: str = setting(
        "", "Column to look up", "For a lookup: the source's column. Empty picks the one most like the master list."
    )

    def problems(self) -> Iterator[Problem]:
        if self.type in ("choice", "multi_choice"):
            if not self.choices or not all(choice.strip() for choice in self.choices):
                yield Problem(("choices",), f"“{self.name}” needs a list of choices, none of them empty.")
            elif len(set(self.choices)) < len(self.choices):
                yield Problem(("choices",), f"“{self.name}” lists a choice twice. Remove one.")
        if self.type == "multi_choice" and any(";" in choice for choice in self.choices):
            yield Problem(("choices",), "Multiple choices are joined by “;”, so no choice may hold one. Reword it.")
        if self.type == "lookup" and not (self.table and self.column):
            yield Problem(("table",), f"The lookup “{self.name}” needs a master list and the column to match in it.")


class Named(Protocol):
    @property
    def name(self) -> str: ...


def repeated_names(columns: Sequence[Named], setting_name: str) -> Iterator[Problem]:
    seen: set[str] = set()
    for index, column in enumerate(columns):
        name = column.name.strip().casefold()
        if name and name in seen:
            yield Problem((setting_name, index, "name"), f"“{column.name}” is there twice. Rename one.")
        seen.add(name)
