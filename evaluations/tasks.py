from uuid import UUID

from celery import shared_task
from django.db import connections

from designer.errors import UserError
from evaluations.models import EvaluationRun, EvaluationSet
from evaluations.running.advance import advance
from evaluations.running.start import EvaluationOptions, start_evaluation
from runs.models import Run, Schedule
from runs.triggers.rules import check_agreed_to
from runs.triggers.schedules import fire


@shared_task(ignore_result=True)
def advance_evaluation(evaluation_id: str) -> None:
    try:
        advance(UUID(evaluation_id))
    finally:
        connections.close_all()


@shared_task(ignore_result=True)
def start_scheduled_evaluation(schedule_id: str) -> None:
    try:
        fire(UUID(schedule_id), start_from_schedule)
    finally:
        connections.close_all()


def start_from_schedule(schedule: Schedule) -> EvaluationRun:
    arguments = dict(schedule.arguments)
    if not (found := EvaluationSet.objects.visible_to(schedule.owner).filter(pk=arguments.pop("set")).first()):
        raise UserError("The schedule's owner may no longer run this set.")
    if found.agent and found.agent.revision:
        check_agreed_to(schedule, found.agent.revision)
    options = EvaluationOptions(**arguments)
    return start_evaluation(found, schedule.owner, origin=Run.Origin.SCHEDULE, options=options)
