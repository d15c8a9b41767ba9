"""The accounts of a run's batches that learn."""

from runs.journal.events import BatchLearned, LearningDeclined
from runs.journal.trace import read_all
from runs.models import Run
from runs.shapes import LearningAccount


def accounts_of(run: Run) -> list[LearningAccount]:
    """Only those that describe a step's present result."""
    latest: dict[tuple[str, str], LearningAccount] = {}
    for event in read_all(run.events.all(), BatchLearned, LearningDeclined):
        if isinstance(data := event.data, BatchLearned):
            latest[event.step, data.parent if data.is_call else ""] = data.account
        else:
            latest = {key: account for key, account in latest.items() if account["batch"] != data.parent}
    return [account for account in latest.values() if run.steps.get(account["step"]) == "completed"]
