from uuid import UUID

from celery import shared_task
from django.db import connections

from runs.engine.execute import execute_once
from runs.pages.grid.ranking import rank
from runs.triggers.schedules import fire, start_agent_run


@shared_task(ignore_result=True)
def execute_run(run_id: str, attempt: int) -> None:
    try:
        execute_once(UUID(run_id), attempt)
    finally:
        connections.close_all()


@shared_task(ignore_result=True)
def start_scheduled_run(schedule_id: str) -> None:
    try:
        fire(UUID(schedule_id), start_agent_run)
    finally:
        connections.close_all()


@shared_task(ignore_result=True)
def rank_rows(ranking_id: str) -> None:
    try:
        rank(UUID(ranking_id))
    finally:
        connections.close_all()
