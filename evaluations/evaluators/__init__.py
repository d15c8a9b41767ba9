"""One file for each kind of evaluator. A new one is a class, and its name in this union."""

from typing import Annotated, Any, get_args

from pydantic import Field

from evaluations.evaluators.base import Evaluator
from evaluations.evaluators.branch_path import BranchPath
from evaluations.evaluators.contains import Contains
from evaluations.evaluators.exact_match import ExactMatch
from evaluations.evaluators.judge import Judge
from evaluations.evaluators.number import NumberWithin
from evaluations.evaluators.pattern import Pattern

_Kinds = ExactMatch | NumberWithin | Contains | Pattern | BranchPath | Judge
AnyEvaluator = Annotated[_Kinds, Field(discriminator="type")]
EVALUATORS: dict[str, type[Evaluator]] = {
    get_args(kind.model_fields["type"].annotation)[0]: kind for kind in get_args(_Kinds)
}


def load_evaluator(settings: dict[str, Any]) -> Evaluator:
    return EVALUATORS[settings["type"]].model_validate(settings)


def settings_of(evaluator: Evaluator) -> dict[str, Any]:
    return evaluator.model_dump(mode="json", exclude_defaults=True)
