from collections.abc import Iterator
from typing import Literal

from designer.definition.account import Survey
from designer.definition.base import Format, Problem, Step, setting
from designer.definition.columns import run_together
from designer.definition.shapes import Gives, Known
from designer.definition.traits import AnswerKind, Asks

_APPROVAL = ("answer", ["approval"])


class QuestionStep(Step):
    title = "Question"
    purpose = "Wait for a person to answer, or to approve a draft."
    icon = "message-circle-question-mark"
    group = "people"
    formats = frozenset({"text", "file"})

    type: Literal["question"]
    prompt: str = setting("", "Question", "What the person is asked.", needed=True, references=True, editor="prompt")
    answer: AnswerKind = setting("text", "Kind of answer")
    choices: list[str] = setting(
        [], "Choices", "What the person may pick from.", followed=True, only_with=("answer", ["choice"])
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
        return frozenset({"file" if self.answer == "file" else "text"})

    def survey(self, survey: Survey) -> Gives:
        if self.answer == "file":
            return Gives()
        choices = {"choice": self.choices, "approval": ["approve", "reject"]}.get(self.answer, [])
        answer = survey.makes(self.label, "choice", choices) if choices else Known(self.label, type=self.answer)
        return Gives(answer=answer, values={"text": answer})

    def cautions(self) -> Iterator[Problem]:
        return run_together(self.choices if self.answer == "choice" else [])

    def problems(self) -> Iterator[Problem]:
        if self.review and not self.reviews:
            yield Problem(("review",), "Only an approval reviews a step. Make the answer an approval, or clear this.")
        if self.answer != "choice":
            return
        if not self.choices or not all(choice.strip() for choice in self.choices):
            yield Problem(("choices",), "A choice needs a list of choices, none of them empty. Fill them in.")
        elif len(set(self.choices)) < len(self.choices):
            yield Problem(("choices",), "A choice is listed twice. Remove one.")

    def gives(self) -> list[str]:
        return ["text", "file"] if self.answer == "file" else ["text"]
