from contextlib import suppress

from django.core.exceptions import ObjectDoesNotExist

from designer.errors import Conflict
from evaluations.models import EvaluationRun
from evaluations.running.control import delete_evaluation
from runs.upkeep.retention import oldest_kept


def remove_old_evaluations() -> None:
    """Their rows hold people's data just as runs do. Sets and their cases stay."""
    if limit := oldest_kept():
        old = EvaluationRun.objects.filter(finished_at__lt=limit)
        for evaluation_id in list(old.values_list("pk", flat=True)):
            with suppress(Conflict, ObjectDoesNotExist):  # resumed since, or removed by another machine
                delete_evaluation(old.get(pk=evaluation_id))
