"""A typed value that a model is asked for: a batch's column, or an agent step's field."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from designer.definition.account import Survey
from designer.definition.base import Part, Problem, setting
from designer.definition.references import references_in
from designer.definition.shapes import Known

ColumnType = Literal["text", "number", "integer", "boolean", "date", "choice", "multi_choice", "quote", "lookup"]
_LOOKUP = ("type", ["lookup"])


class Column(Part):
    name: str = setting("", "Name", needed=True, followed=True)
    description: str = setting("", "Description", "What belongs here, as you would tell a colleague.", references=True)
    type: ColumnType = setting("text", "Type")
    choices: list[str] = setting(
        [],
        "Choices",
        "The only values allowed, for a choice or a multiple choice.",
        references=True,
        followed=True,
        only_with=("type", ["choice", "multi_choice"]),
    )
    optional: bool = setting(False, "May stay empty", "For values that are not always stated.")
    table: str = setting(
        "",
        "Master list",
        "For a lookup: the table to match against.",
        references=True,
        editor="source",
        only_with=_LOOKUP,
    )
    column: str = setting(
        "", "Column of the master list", "For a lookup: the column that holds the values.", only_with=_LOOKUP
    )
    match: str = setting(
        "",
        "Column to look up",
        "For a lookup: the source's column. Empty picks the one most like the master list.",
        only_with=_LOOKUP,
    )

    @property
    def has_choices(self) -> bool:
        return self.type in ("choice", "multi_choice")

    def survey(self, survey: Survey) -> Known:
        if self.type == "lookup":
            survey.column(survey.table(self.table), self.column, "column")
        return survey.makes(self.name, self.type, self.choices if self.has_choices else (), self.description)

    def cautions(self) -> Iterator[Problem]:
        return run_together(self.choices if self.has_choices else [])

    def problems(self) -> Iterator[Problem]:
        if self.has_choices:
            if not self.choices or not all(choice.strip() for choice in self.choices):
                yield Problem(("choices",), f"“{self.name}” needs a list of choices, none of them empty.")
            elif len(set(self.choices)) < len(self.choices):
                yield Problem(("choices",), f"“{self.name}” lists a choice twice. Remove one.")
        if self.type == "multi_choice" and any(";" in choice for choice in self.choices):
            yield Problem(("choices",), "Multiple choices are joined by “;”, so no choice may hold one. Reword it.")
        if self.type == "lookup" and not (self.table and self.column):
            yield Problem(("table",), f"The lookup “{self.name}” needs a master list and the column to match in it.")


def run_together(choices: Sequence[str]) -> Iterator[Problem]:
    if len(choices) == 1 and "," in choices[0] and not references_in(choices[0]):
        message = f"“{choices[0][:200]}” is one single choice, so it is always the answer. Put each on its own line."
        yield Problem(("choices",), message)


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
