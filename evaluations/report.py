"""An evaluation run as the API and the command line show it."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from evaluations.models import EvaluationRun, Result
from evaluations.models.results import STATUSES
from evaluations.wording import notes_of


def evaluation_json(evaluation: EvaluationRun, rows: slice = slice(None)) -> dict[str, Any]:
    """`results` is empty until the run is scored. `rows` picks a part of each result's rows."""
    results = evaluation.results.all() if evaluation.is_scored else []
    return {
        "eval_run": str(evaluation.pk),
        "set": str(evaluation.set_id),
        "status": evaluation.status,
        "error": evaluation.error,
        "model": evaluation.model_name or None,
        "revision": revision.number if (revision := evaluation.scored_revision) else None,
        "usage": {"tokens": evaluation.tokens, "cost": evaluation.cost},
        "results": [_result_json(result, rows) for result in results],
    }


def evaluation_text(evaluation: EvaluationRun) -> Iterator[str]:
    """All of `evaluation_json` as ASCII, a row a line. Rows pass through as they are stored, so any number is cheap."""
    report = evaluation_json(evaluation, slice(0))
    yield _left_open(report | {"results": []})
    for index, (summary, result) in enumerate(zip(report["results"], evaluation.results.all(), strict=False)):
        yield f"{',' * bool(index)}\n{_left_open(summary)}"
        stored = result.rows.in_order().values_list(Cast("data", TextField()), flat=True)
        for number, row in enumerate(stored.iterator()):
            yield f"{',' * bool(number)}\n{row if row.isascii() else json.dumps(json.loads(row))}"
        yield "]}"
    yield "]}\n"


def _left_open(ending_in_empty_list: dict[str, Any]) -> str:
    return json.dumps(ending_in_empty_list).removesuffix("]}")


def _agents_own(result: Result) -> dict[str, Any] | None:
    if not result.ran_agent:
        return None
    return {"passed": result.score.passed, "total": result.score.total, "interval": list(result.score.interval)}


def _result_json(result: Result, rows: slice) -> dict[str, Any]:
    return {
        "evaluator": result.settings["type"],
        "name": result.evaluator.label,
        "passed": result.passed,
        "total": result.total,
        "interval": list(result.overall.interval),
        "counts": {status: result.counts.get(status, 0) for status in STATUSES},
        "columns": [{name: column[name] for name in ("name", "passed", "total")} for column in result.columns],
        "agent": _agents_own(result),
        "notes": notes_of(result),
        "rows": list(result.rows.in_order().values_list("data", flat=True)[rows]),
    }
