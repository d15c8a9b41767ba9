"""Sending a Celery task by its name. The database is the truth, so a message that is lost is sent again later."""

import logging

logger = logging.getLogger(__name__)


def send_task(name: str, *arguments: str | int) -> None:
    from designer.project.celery import app

    try:
        app.send_task(name, args=list(arguments), retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("No worker could be woken yet for %s%s: %s", name, arguments, error)
