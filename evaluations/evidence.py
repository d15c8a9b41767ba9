"""What went wrong in an evaluation run, as plain values that can be shown to a model."""

from typing import Any

from designer.definition.withheld import Withheld
from designer.wording import clipped
from evaluations.evaluators.base import quoted
from evaluations.matrix import Matrix
from evaluations.models import EvaluationRun, Result

_MOST_CHARACTERS = 500


def failing_evidence(evaluation: EvaluationRun, most_rows: int = 20) -> list[dict[str, Any]]:
    """One entry for each evaluator that the agent did not pass whole. Its rows are spread over those that failed."""
    results = evaluation.results.all() if evaluation.is_scored else []
    revision, agent = evaluation.revision, evaluation.set.agent
    withheld = [Withheld.by(document) for document in (revision and revision.definition, agent and agent.draft)]
    return [_evidence(result, most_rows, withheld) for result in results if result.score.passed < result.score.total]


def _evidence(result: Result, most_rows: int, withheld: list[Withheld]) -> dict[str, Any]:
    failing = result.rows.not_passed()
    own = {seq for _, seqs in result.scored_cases() for seq in seqs}
    ids = [pk for pk, seq in failing.values_list("pk", "seq") if seq in own]
    chosen = {ids[index * len(ids) // most_rows] for index in range(most_rows)}
    rows = list(failing.filter(pk__in=chosen).values_list("data", flat=True))
    matrices = [Matrix(number, column) for number, column in enumerate(result.columns) if "labels" in column]
    for each in withheld if result.evaluator.reads_table else ():
        rows = [_without(each, row) for row in rows]
        matrices = [matrix for matrix in matrices if not each.hides_output(matrix.name)]
    if any(withheld) and _checks_a_files_text(result):
        rows, matrices = [row | {"expected": None, "actual": None, "reason": ""} for row in rows], []
    return {
        "evaluator": str(result),
        "settings": result.settings,
        "passed": result.score.passed,
        "total": result.score.total,
        "mix_ups": [
            {"column": matrix.name, "expected": cell.expected, "actual": cell.actual, "rows": cell.count}
            for matrix in matrices
            for cell in matrix.mix_ups[:5]
        ],
        "rows": [
            {name: _shortened(row[name]) for name in ("case", "row", "status", "input", "expected", "actual", "reason")}
            for row in rows
        ],
    }


def _checks_a_files_text(result: Result) -> bool:
    """That text holds every column of a table, and they can't be told apart in it."""
    evaluator, agent = result.evaluator, result.evaluation.definition
    files = [output.name for output in agent.outputs if output.format != "text"] if agent else []
    return not (evaluator.reads_table or evaluator.field) and evaluator.subject in files


def _without(withheld: Withheld, row: dict[str, Any]) -> dict[str, Any]:
    shown = {
        side: {name: cell for name, cell in row[side].items() if not withheld.hides_output(name)}
        for side in ("expected", "actual")
        if row[side]
    }
    # A reason quotes the cells that differ, or a key that is repeated.
    quotes_key = withheld and row["key"] and quoted(row["key"]) in row["reason"]
    tells = quotes_key or any(cells != row[side] for side, cells in shown.items())
    return row | shown | {"input": withheld.shown_inputs(row["input"]), "reason": "" if tells else row["reason"]}


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(item) for name, item in value.items()}
    return clipped(value, _MOST_CHARACTERS) if isinstance(value, str) else value
