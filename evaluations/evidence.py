"""What went wrong in an evaluation run, as plain values that can be shown to a model."""

from typing import Any

from designer.wording import clipped
from evaluations.matrix import Matrix
from evaluations.models import EvaluationRun, Result

_MOST_CHARACTERS = 500


def failing_evidence(evaluation: EvaluationRun, most_rows: int = 20) -> list[dict[str, Any]]:
    """One entry for each evaluator that did not pass everything. Its rows are spread evenly over those that failed."""
    results = evaluation.results.all() if evaluation.is_scored else []
    return [_evidence(result, most_rows) for result in results if result.passed < result.total]


def _evidence(result: Result, most_rows: int) -> dict[str, Any]:
    failing = result.rows.not_passed()
    ids = list(failing.values_list("pk", flat=True))
    chosen = {ids[index * len(ids) // most_rows] for index in range(most_rows)}
    matrices = [Matrix(number, column) for number, column in enumerate(result.columns) if "labels" in column]
    return {
        "evaluator": str(result),
        "settings": result.settings,
        "passed": result.passed,
        "total": result.total,
        "mix_ups": [
            {"column": matrix.name, "expected": cell.expected, "actual": cell.actual, "rows": cell.count}
            for matrix in matrices
            for cell in matrix.mix_ups[:5]
        ],
        "rows": [
            {name: _shortened(row[name]) for name in ("case", "row", "status", "input", "expected", "actual", "reason")}
            for row in failing.filter(pk__in=chosen).values_list("data", flat=True)
        ],
    }


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(item) for name, item in value.items()}
    return clipped(value, _MOST_CHARACTERS) if isinstance(value, str) else value
