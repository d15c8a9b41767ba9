"""Scoring a finished evaluation run again with a key, from the answers that it already has."""

from django.db import transaction

from designer.definition.values import fingerprint
from designer.errors import Conflict
from evaluations.evaluators import settings_of
from evaluations.models import EvaluationRun, Result
from evaluations.running.control import requeue
from evaluations.sets.checking import evaluators_of
from evaluations.sets.editing import replace_evaluator


@transaction.atomic
def pair_by_key(result: Result) -> bool:
    """Use the suggested key here, and in the set from now on. False if the set's evaluator has changed meanwhile."""
    evaluation = EvaluationRun.objects.select_for_update().get(pk=result.evaluation_id)
    result.refresh_from_db()
    if not (evaluation.is_scored and result.suggested_key):
        raise Conflict("These rows are already being paired by a key. Reload the page.")
    key, evaluation_set = {"key": result.suggested_key}, evaluation.set
    current = zip(evaluation_set.evaluators, evaluators_of(evaluation_set, evaluation.definition), strict=True)
    written = next((settings for settings, full in current if settings_of(full) == result.settings), None)
    if written:
        replace_evaluator(evaluation_set, written, written | key)
    result.settings = settings_of(result.evaluator.model_copy(update=key))
    result.suggested_key, result.retry = "", True
    result.save(update_fields=["settings", "suggested_key", "retry"])
    evaluation.evaluators_key = fingerprint([each.settings for each in evaluation.results.all()])
    requeue(evaluation, on_worker=True)
    return written is not None
