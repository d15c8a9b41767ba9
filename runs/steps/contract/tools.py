"""A tool node as an agent step calls it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from designer.definition.base import Step
from designer.definition.parsing import shape_problems
from designer.errors import UserError
from designer.llm.types import Json, Tool


@dataclass(frozen=True)
class Offer:
    """One of the tools that a runner's `tools` gives. Start its name with the node's id, so that it is unique."""

    tool: Tool
    settings: Callable[[Json], Json]  # the node's open settings, from the model's arguments


def filled_in(tool: Step, arguments: dict[str, Any]) -> tuple[Step, dict[str, Any]]:
    """The tool node with the model's arguments applied, and the arguments used. The designer's settings always win."""
    allowed = {name: value for name, value in arguments.items() if name in tool.missing() + tool.optional_arguments()}
    settings = tool.settings() | {"name": tool.name} | allowed
    try:
        step = type(tool).model_validate(settings)
    except ValidationError as error:
        raise UserError(" ".join(f"{p.where}: {p.message}" for p in shape_problems(error, settings))) from None
    for _, part in step.parts():
        if missing := part.missing():
            raise UserError(f"These arguments are missing: {', '.join(missing)}.")
        if problem := next(part.problems(), None):
            raise UserError(problem.message)
    return step, allowed
