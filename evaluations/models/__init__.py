from evaluations.models.results import Result, ScoredRow
from evaluations.models.runs import EvaluationRun, Trial
from evaluations.models.sets import Case, EvaluationSet

__all__ = ["Case", "EvaluationRun", "EvaluationSet", "Result", "ScoredRow", "Trial"]
