from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from designer.definition.account import Survey
from designer.definition.base import Format, Problem, Step, setting
from designer.definition.columns import run_together
from designer.definition.shapes import Gives, Known, count
from designer.definition.traits import AnswerKind, Asks

_APPROVAL = ("answer", ["approval"])
_ROWS = ("answer", ["rows"])
_COUNTS = ("rows", "approved", "rejected")
DECISION = "decision"


class QuestionStep(Step):
    title = "Question"
    purpose = "Wait for a person to answer, to approve a draft, or to review a table row by row."
    advice = (
        "With `answer` rows, the person edits the `source` table and approves or rejects each row. It then gives that "
        "table with a `decision` column (approve, reject), and the parts table, rows, approved and rejected. Filter "
        "on `decision` afterwards; `choices_from` leaves rejected rows out by itself. With no rows, nobody is asked."
    )
    icon = "message-circle-question-mark"
    group = "people"
    formats = frozenset({"text", "file", "table"})

    type: Literal["question"]
    prompt: str = setting("", "Question", "What the person is asked.", needed=True, references=True, editor="prompt")
    answer: AnswerKind = setting("text", "Kind of answer")
    choices: list[str] = setting(
        [], "Choices", "What the person may pick from.", followed=True, only_with=("answer", ["choice"])
    )
    source: str = setting(
        "",
        "Table to review",
        "A file, or an earlier step's table.",
        references=True,
        editor="optional_source",
        only_with=_ROWS,
    )
    editable: list[str] = setting(
        [],
        "Columns that may be edited",
        "Empty allows all, except documents' names and quotes.",
        editor="column_names",
        only_with=_ROWS,
    )
    review: str = setting(
        "", "Step to review", "For an approval: the agent step that made the draft.", editor="step", only_with=_APPROVAL
    )
    max_rounds: int = setting(
        3, "Most rounds", "How often a draft may be sent back.", advanced=True, ge=1, le=20, only_with=_APPROVAL
    )
    assignee: str = setting("", "Assignee", "A user name. Empty is whoever started the run.", advanced=True)

    @property
    def question(self) -> Asks:
        return Asks(self.prompt, self.answer, self.choices if self.answer == "choice" else [], self.assignee)

    @property
    def reviews(self) -> str:
        return self.review if self.answer == "approval" else ""

    def possible_formats(self) -> frozenset[Format]:
        if self.answer == "rows":
            return frozenset({"table", "file"})
        return frozenset({"file" if self.answer == "file" else "text"})

    def survey(self, survey: Survey) -> Gives:
        if self.answer == "file":
            return Gives()
        if self.answer == "rows":
            table = survey.table(self.source)
            survey.columns(table, self.editable, "editable")
            decision = survey.makes(DECISION, "choice", ["approve", "reject"])
            if table.find(DECISION):
                decision = replace(decision, wanted_name=DECISION)
            return Gives(table.plus([decision]), values={name: count(name) for name in _COUNTS})
        choices = {"choice": self.choices, "approval": ["approve", "reject"]}.get(self.answer, [])
        answer = survey.makes(self.label, "choice", choices) if choices else Known(self.label, type=self.answer)
        return Gives(answer=answer, values={"text": answer})

    def cautions(self) -> Iterator[Problem]:
        return run_together(self.choices if self.answer == "choice" else [])

    def problems(self) -> Iterator[Problem]:
        if self.review and not self.reviews:
            yield Problem(("review",), "Only an approval reviews a step. Make the answer an approval, or clear this.")
        if self.answer == "rows" and not self.source.strip():
            yield Problem(("source",), "A review of rows needs a table. Choose one.")
        if self.answer != "rows" and (self.source or self.editable):
            place = "source" if self.source else "editable"
            yield Problem((place,), "Only a review of rows has a table. Make that the kind of answer, or clear this.")
        if self.answer != "choice":
            return
        if not self.choices or not all(choice.strip() for choice in self.choices):
            yield Problem(("choices",), "A choice needs a list of choices, none of them empty. Fill them in.")
        elif len(set(self.choices)) < len(self.choices):
            yield Problem(("choices",), "A choice is listed twice. Remove one.")

    def gives(self) -> list[str]:
        if self.answer == "rows":
            return ["text", "file", "table", *_COUNTS]
        return ["text", "file"] if self.answer == "file" else ["text"]
