"""An evaluation set as a JSON document."""

import json
from typing import Any, Literal

from pydantic import ValidationError

from designer.definition.base import Part, Problem
from designer.definition.parsing import Invalid, shape_problems
from evaluations.evaluators import EVALUATORS, AnyEvaluator
from evaluations.evaluators.base import FileType

MOST_BYTES = 16 * 2**20
DEFAULTS = {"line_by_line", "output", "file", "file_type"}

Scalar = bool | int | float | str
Values = dict[str, Scalar | list[Scalar] | None]


class CaseDocument(Part):
    name: str = ""
    inputs: Values = {}
    answers: Values = {}
    expected: Values = {}
    actual: Values = {}


class SetDocument(Part):
    format: Literal[1]
    name: str = ""
    description: str = ""
    agent: str | None = None
    line_by_line: bool = False
    output: str = ""
    file: str = ""
    file_type: FileType | None = None
    cases: list[CaseDocument] = []
    evaluators: list[AnyEvaluator] = []


def read_set(content: bytes) -> SetDocument:
    if len(content) > MOST_BYTES:
        raise _refusal(f"The set is over {MOST_BYTES:,} bytes. Keep long values in files, and name them as @FILE.")
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        raise _refusal(
            f"The set is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
        ) from None
    except (ValueError, RecursionError):
        raise _refusal("The set is not JSON text. Save it as UTF-8.") from None
    if not isinstance(document, dict):
        raise _refusal('An evaluation set is a JSON object, as in {"format": 1, "cases": […], "evaluators": […]}.')
    if "steps" in document:
        raise _refusal("This is an agent. Give an evaluation set, which has “cases” and “evaluators”.")
    try:
        return SetDocument.model_validate(document)
    except ValidationError as error:
        raise Invalid(*map(_without_type, shape_problems(error, document))) from None


def _refusal(message: str) -> Invalid:
    return Invalid(Problem(("set",), message))


def _without_type(problem: Problem) -> Problem:
    """The hint about a misspelt setting is drawn from an agent's settings, so here it would mislead."""
    place: tuple[Any, ...] = tuple(part for part in problem.place if part not in EVALUATORS)
    return Problem(place or ("set",), problem.message.partition(" Did you mean")[0])
