"""What an admin is told about the collector."""

import re
from datetime import datetime
from typing import NamedTuple

from django.conf import settings

from runs.models import TraceExport


class Status(NamedTuple):
    host: str
    has_content: bool
    unsent: int
    problem: str
    last_sent: datetime | None


def collector_host() -> str:
    """Without the rest of its address, which may hold a key."""
    return re.split("[/?#]", settings.TRACES_URL.split("://", 1)[-1])[0].rpartition("@")[2]


def current_status() -> Status:
    unsent, latest = TraceExport.objects.unsent(), TraceExport.objects.exclude(tried_at=None).order_by("-tried_at")
    failed = unsent.exclude(problem="").order_by("-tried_at")
    return Status(
        host=collector_host(),
        has_content=settings.TRACES_HAVE_CONTENT,
        unsent=unsent.count(),
        problem=failed.values_list("problem", flat=True).first() or "",
        last_sent=latest.filter(problem="").values_list("tried_at", flat=True).first(),
    )
