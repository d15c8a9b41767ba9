from runs.models.calls import Call
from runs.models.mail import Mail
from runs.models.private_files import PrivateFile
from runs.models.rankings import Ranking, RowRank
from runs.models.records import Event, ModelRequest, PromptPart
from runs.models.reviews import RowMark
from runs.models.rows import Correction, RowRecord
from runs.models.run import Answer, Run
from runs.models.saved import SavedAnswer, SavedResult
from runs.models.schedules import Schedule
from runs.models.sends import Send
from runs.models.telemetry import TraceExport
from runs.models.triggers import Delivery, Firing, Trigger, WatchedFile

__all__ = [
    "Answer",
    "Call",
    "Correction",
    "Delivery",
    "Event",
    "Firing",
    "Mail",
    "ModelRequest",
    "PrivateFile",
    "PromptPart",
    "Ranking",
    "RowMark",
    "RowRank",
    "RowRecord",
    "Run",
    "SavedAnswer",
    "SavedResult",
    "Schedule",
    "Send",
    "TraceExport",
    "Trigger",
    "WatchedFile",
]
