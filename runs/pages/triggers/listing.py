"""The Triggers page lists schedules and triggers together, above the form for a new one."""

from typing import Any

from django.conf import settings
from django.db.models import Count, OuterRef, QuerySet, Subquery

from designer.models import Agent
from designer.web.http import Request
from runs.models import Delivery, Schedule, Trigger, WatchedFile
from runs.triggers.folders import overlap_warning


def _count(rows: QuerySet[Any], trigger_field: str) -> Subquery:
    mine = rows.filter(**{trigger_field: OuterRef("pk")})
    return Subquery(mine.values(trigger_field).annotate(count=Count("pk")).values("count"))


def listed(request: Request, agent: Agent) -> dict[str, Any]:
    schedules = Schedule.objects.visible_to(request.user).filter(agent=agent, subject="")
    triggers = Trigger.objects.visible_to(request.user).filter(agent=agent)
    triggers = triggers.annotate(
        waiting=_count(WatchedFile.objects.filter(state=WatchedFile.State.WAITING), "trigger"),
        refused=_count(WatchedFile.objects.filter(state=WatchedFile.State.REFUSED), "trigger"),
        undelivered=_count(Delivery.objects.filter(firing__error__isnull=False), "firing__trigger"),
    )
    return {
        "schedules": schedules.select_related("owner", "agent"),
        "triggers": [(each, overlap_warning(each)) for each in triggers.select_related("owner", "agent")],
        "watch_root": settings.WATCH_ROOT,
    }
