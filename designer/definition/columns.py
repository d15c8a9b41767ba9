"""A typed value that a model is asked for: a batch's column, or an agent step's field."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from designer.definition.account import Survey
from designer.definition.base import Part, Problem, setting
from designer.definition.references import references_in
from designer.definition.shapes import Known

ColumnType = Literal["text", "number", "integer", "boolean", "date", "choice", "multi_choice", "quote", "lookup"]
_LOOKUP = ("type", ["lookup"])
_CHOICE = ("type", ["choice", "multi_choice"])

MODEL, LEARNED = "model", "learned"  # who answered a row


class ChoicesFrom(Part):
    table: str = setting("", "Table", "A file, or an earlier step's table.", references=True, editor="optional_source")
    column: str = setting("", "Column of choices", "Each different value in it is a choice.")
    description: str = setting("", "Column of descriptions", "If given, the model is told what each choice means.")

    def survey(self, survey: Survey) -> None:
        table = survey.table(self.table)
        survey.column(table, self.column, "column")
        survey.column(table, self.description, "description")

    def problems(self) -> Iterator[Problem]:
        if self.table and not self.column.strip():
            yield Problem(("column",), "Name the column of the table that holds the choices.")
        if self.column.strip() and not self.table:
            yield Problem(("table",), f"Choose the table that has the column “{self.column}”, or clear the column.")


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
        only_with=_CHOICE,
    )
    choices_from: ChoicesFrom | None = setting(
        None, "Choices from a table", "Found when the step runs. They come before any `choices`.", only_with=_CHOICE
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

    @property
    def listed_in(self) -> ChoicesFrom | None:
        """The table that its choices come from, if one is in use."""
        return self.choices_from if self.has_choices and self.choices_from and self.choices_from.table else None

    @property
    def may_be_empty(self) -> bool:
        return self.optional or self.type == "lookup"

    @property
    def choices_vary(self) -> bool:
        """Whether a table or a reference gives its choices, so that only a run knows them."""
        return bool(self.listed_in) or any(map(references_in, self.choices))

    def survey(self, survey: Survey) -> Known:
        if self.type == "lookup":
            survey.column(survey.table(self.table), self.column, "column")
        if self.listed_in:
            self.listed_in.survey(survey.at("choices_from"))
        fixed = self.choices if self.has_choices and not self.listed_in else ()
        return survey.makes(self.name, self.type, fixed, self.description)

    def cautions(self) -> Iterator[Problem]:
        return run_together(self.choices if self.has_choices and not self.listed_in else [])

    def problems(self) -> Iterator[Problem]:
        if self.has_choices:
            if not (self.choices or self.listed_in) or not all(choice.strip() for choice in self.choices):
                yield Problem(("choices",), f"“{self.name}” needs a list of choices, none of them empty.")
            elif len(set(self.choices)) < len(self.choices):
                yield Problem(("choices",), f"“{self.name}” lists a choice twice. Remove one.")
        elif self.choices_from and self.choices_from.table:
            message = f"“{self.name}” takes choices from a table, but is not a choice. Change its type, or the table."
            yield Problem(("type",), message)
        if self.type == "multi_choice" and any(";" in choice for choice in self.choices):
            yield Problem(("choices",), "Multiple choices are joined by “;”, so no choice may hold one. Reword it.")
        if self.type == "lookup" and not (self.table and self.column):
            yield Problem(("table",), f"The lookup “{self.name}” needs a master list and the column to match in it.")


class ExplainedColumn(Column):
    """A column during a run, once a table has said what its choices mean."""

    meanings: dict[str, str]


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
