"""Having the model answer a run's learned rows after all."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from designer.errors import Conflict
from runs.engine.control import resume_run
from runs.journal.events import LearningDeclined
from runs.journal.learned import accounts_of
from runs.journal.trace import append_events
from runs.models import Run


@transaction.atomic
def ask_about_learned_rows(run: Run, user: User, batch: str = "", **resuming: Any) -> None:
    """Those of one batch, or of all. The steps after it run again too. `resuming` is passed to `resume_run`."""
    accounts = [account for account in accounts_of(run) if account["rows"] and batch in ("", account["batch"])]
    if not accounts:
        raise Conflict("This run has no finished batch with learned rows. They may have been asked about already.")
    resume_run(run, user, redo=[account["step"] for account in accounts], **resuming)
    for account in accounts:
        declined = LearningDeclined(parent=account["batch"], by=user.get_username(), count=account["rows"])
        append_events(run.pk, declined.for_step(account["step"]))
