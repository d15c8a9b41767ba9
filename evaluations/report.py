"""An evaluation run as the API and the command line show it."""

from typing import Any

from evaluations.models import EvaluationRun, Result
from evaluations.models.results import STATUSES


def evaluation_json(evaluation: EvaluationRun, rows: slice = slice(None)) -> dict[str, Any]:
    """`results` is empty until the run is scored. `rows` picks a part of each result's rows."""
    results = evaluation.results.all() if evaluation.is_scored else []
    return {
        "eval_run": str(evaluation.pk),
        "set": str(evaluation.set_id),
        "status": evaluation.status,
        "error": evaluation.error,
        "model": evaluation.model_name or None,
        "revision": evaluation.revision.number if evaluation.revision else None,
        "usage": {"tokens": evaluation.tokens, "cost": evaluation.cost},
        "results": [_result_json(result, rows) for result in results],
    }


def _result_json(result: Result, rows: slice) -> dict[str, Any]:
    return {
        "evaluator": result.settings["type"],
        "name": result.evaluator.label,
        "passed": result.passed,
        "total": result.total,
        "interval": list(result.interval),
        "counts": {status: result.counts.get(status, 0) for status in STATUSES},
        "columns": [{name: column[name] for name in ("name", "passed", "total")} for column in result.columns],
        "notes": result.notes,
        "rows": list(result.rows.order_by("seq").values_list("data", flat=True)[rows]),
    }
