"""Changing a set's evaluators. A page names one by its settings, so that a stale page can't hit another."""

from typing import Any

from django.db import transaction

from designer.definition.values import fingerprint
from designer.errors import Conflict
from evaluations.models import EvaluationSet

Settings = dict[str, Any]


def evaluator_id(settings: Settings) -> str:
    return fingerprint(settings)[:16]


def find_evaluator(evaluation_set: EvaluationSet, wanted_id: str) -> Settings:
    for settings in evaluation_set.evaluators:
        if evaluator_id(settings) == wanted_id:
            return dict(settings)
    raise Conflict("This evaluator has been changed or removed since this page was opened. Reload the page.")


@transaction.atomic
def replace_evaluator(evaluation_set: EvaluationSet, old: Settings | None, new: Settings | None) -> None:
    """With no `old` it adds one, and with no `new` it removes one."""
    evaluation_set.refresh_from_db(fields=["evaluators"], from_queryset=EvaluationSet.objects.select_for_update())
    evaluators = evaluation_set.evaluators
    at = evaluators.index(find_evaluator(evaluation_set, evaluator_id(old))) if old else len(evaluators)
    del evaluators[at : at + 1]
    if new and new not in evaluators:
        evaluators.insert(at, new)
    evaluation_set.save(update_fields=["evaluators"])
