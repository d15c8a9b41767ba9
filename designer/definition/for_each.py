"""What step types share that run once or for each row of a table, and those that may change the world.

A type that extends ForEachStep gets the `for_each` setting. The checker and the panel then know `{{row.COLUMN}}` in
all of its settings that take references. Its `survey` returns `self.survey_rows(survey, new_columns)` when `for_each`
is set, its `gives` includes ROW_PARTS, and its runner calls `runs.steps.for_each.for_each_row`.
"""

from collections.abc import Iterable, Iterator

from designer.definition.account import Survey
from designer.definition.base import Caution, Problem, Step, setting
from designer.definition.references import ROW, Reference, references_in
from designer.definition.reviews import unheeded_reviews
from designer.definition.shapes import Gives, Known, count
from designer.definition.traits import Asks

ROW_PARTS = ["text", "file", "table", "rows", "failed"]


class ForEachStep(Step):
    for_each: str = setting(
        "",
        "For each row of",
        "A table. The step then runs for each of its rows, and {{row.COLUMN}} is a cell.",
        references=True,
        editor="rows",
    )

    @property
    def goes_through(self) -> str:
        return self.for_each.strip()

    def cells(self) -> Iterator[Reference]:
        """The references to the row, in all settings."""
        return filter(self.is_cell, self.references())

    def survey_rows(self, survey: Survey, new_columns: Iterable[Known] = ()) -> Gives:
        """Tells the account which columns the settings name. The step's table is its rows, with the new columns."""
        table = survey.table(self.for_each)
        for place, template in self.templates():
            for reference in dict.fromkeys(filter(self.is_cell, references_in(template))):
                if place == ("for_each",):
                    survey.problem(f"{reference} is a cell, not a table. Choose the table to go through.", *place)
                elif not reference.part:
                    survey.problem(f"{reference} needs a column, as in {Reference(ROW, 'COLUMN')}.", *place)
                else:
                    survey.cell(table, reference.part, *place)
        for review in unheeded_reviews(survey.account, self, self.for_each) if self.may_send else ():
            message = (
                f"This also sends the rows that were rejected in “{review.label}”, since its table lacks that "
                "review’s decision. Go through the reviewed table, and keep that column or filter on it."
            )
            survey.account.problems.append(Caution((*survey.place, "for_each"), message))
        return Gives(table.plus(new_columns), values={"rows": count("rows"), "failed": count("failed")})


class SendingStep(ForEachStep):
    """One that has effects with some settings. Its runner sends through `ctx.effects`, which asks for the approval."""

    group = "outside"
    is_tool = True

    approve: bool = setting(
        True, "Ask before each call", "A person approves each call that changes something.", editor="tool_only"
    )

    @property
    def question(self) -> Asks | None:
        if self.tool_of and self.approve and self.has_effects:
            return Asks(f"May “{self.label}” send this?", "approval", ["approve", "reject"], "")
        return None

    def problems(self) -> Iterator[Problem]:
        if self.question and self.goes_through:
            message = "A tool that asks before each call can’t go through rows. Make it a step after a Question."
            yield Problem(("for_each",), message)
