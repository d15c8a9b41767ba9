from uuid import UUID

from celery import shared_task
from django.db import connections

from runs.engine.execute import execute


@shared_task(ignore_result=True)
def execute_run(run_id: str, attempt: int) -> None:
    try:
        execute(UUID(run_id), attempt)
    finally:
        connections.close_all()
