"""What a person is asked, and what counts as an answer."""

from dataclasses import dataclass, field
from typing import Any, cast

from designer.definition.traits import AnswerKind
from designer.definition.values import FileRef, Value
from designer.errors import UserError
from runs.shapes import AskedQuestion
from runs.steps.contract.scalars import read_boolean, read_number

VERDICTS = ("approve", "reject")


@dataclass(frozen=True)
class Question:
    prompt: str
    answer: AnswerKind
    choices: list[str] = field(default_factory=list)  # for an approval: set to VERDICTS once no round is left
    files: list[FileRef] = field(default_factory=list)
    assignee: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # plain JSON for the page: the draft, the round

    def to_json(self, step: str, key: str) -> AskedQuestion:
        shown = {"step": step, "prompt": self.prompt, "answer": self.answer, "choices": self.choices}
        files = [file.public() for file in self.files]
        return cast(AskedQuestion, shown | {"files": files, "key": key, "assignee": self.assignee} | self.details)


class Waiting(Exception):
    """The step can't go on until a person answers."""

    def __init__(self, question: AskedQuestion) -> None:
        self.question = question


class SentBack(Exception):
    """A reviewer wants an earlier step done again."""

    def __init__(self, step: str, comment: str) -> None:
        self.step, self.comment = step, comment


def read_answer(kind: AnswerKind, choices: list[str], given: Any) -> Value:
    """The typed answer, or a UserError that says what is allowed."""
    if kind == "file":
        if not isinstance(given, FileRef):
            raise UserError("This question needs a file as its answer.")
        return given
    if kind == "rows":
        if isinstance(given, FileRef):
            return given
        if (word := str(given).strip().casefold()) not in VERDICTS:
            raise UserError("Answer “approve” or “reject” for all the rows, or give the edited table as a file.")
        return word
    if kind == "number":
        return read_number(given)
    if kind == "boolean":
        return read_boolean(given)
    if isinstance(given, bool) or not isinstance(given, str | int | float) or not str(given).strip():
        raise UserError("The answer must be some text, and not empty.")
    text = str(given)
    allowed = VERDICTS if kind == "approval" else choices if kind == "choice" else ()
    if text in allowed:
        return text
    if close := [choice for choice in allowed if choice.strip().casefold() == text.strip().casefold()]:
        return close[0]
    if kind == "choice":
        raise UserError(f"“{text}” is not one of the choices. Answer with one of: {', '.join(choices)}.")
    if kind == "approval" and choices:
        raise UserError("This draft can't be sent back any more. Answer “approve” or “reject”.")
    return text
