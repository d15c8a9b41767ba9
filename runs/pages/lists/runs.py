from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.timezone import now
from django.views.decorators.http import require_GET, require_http_methods
from django_htmx.http import push_url, trigger_client_event

from designer.web.access import visible_agent
from designer.web.http import Request, go_back, go_to, wants_fragment
from runs.access import controllable_run
from runs.engine.control import delete_run
from runs.models import Run
from runs.models.run import RunQuerySet
from runs.pages.inspecting.attempts import working_times
from runs.pages.lists.filters import RunFilter
from runs.pages.lists.rows import ListedRun, for_listing, unfinished

PAGE_SIZE = 50
RECENT = 6


def _listing(runs: Iterable[Run]) -> dict[str, Any]:
    times = working_times(runs)
    return {"rows": [ListedRun(run, times.get(run.pk)) for run in runs], "unfinished": unfinished(runs)}


def _counts(runs: RunQuerySet, status: str | None) -> dict[str, Any]:
    counts = dict(runs.order_by().values_list("status").annotate(Count("pk")))
    total = sum(counts.values())
    return {
        "total": total,
        "matching": counts.get(status, 0) if status else total,
        "statuses": [(each, counts.get(each, 0)) for each in Run.Status if each in counts or each == status],
    }


@require_GET
def run_list(request: Request, agent_id: UUID | None = None) -> HttpResponse:
    agent = visible_agent(request, agent_id) if agent_id else None
    visible = Run.objects.visible_to(request.user)
    filters = RunFilter(request.GET, visible.filter(agent=agent) if agent else visible)
    runs, status = filters.of_any_status(), filters.chosen.get("status")
    matching = runs.filter(status=status) if status else runs
    context = {"agent": agent, "filters": filters, "listed_at": now()} | _counts(runs, status)
    if request.htmx.trigger == "run-counts":
        with suppress(ValueError):
            context["listed_at"] = listed_at = datetime.fromisoformat(request.GET.get("listed", ""))
            context["newer"] = matching.filter(created_at__gt=listed_at).count()
        return render(request, "runs/lists/_counts.html", context)
    page = Paginator(for_listing(matching), PAGE_SIZE).get_page(request.GET.get("page"))
    controllable = Run.objects.controllable_by(request.user)
    context |= {
        "page": page,
        "controlled": set(controllable.filter(pk__in=[run.pk for run in page]).values_list("pk", flat=True)),
    } | _listing(page)
    if not wants_fragment(request):
        return render(request, "runs/lists/runs.html", context)
    query = urlencode({name: value for name, value in request.GET.dict().items() if value})
    return push_url(render(request, "runs/lists/_runs.html", context), f"{request.path}?{query}".removesuffix("?"))


@require_GET
def recent_runs(request: Request, agent_id: UUID) -> HttpResponse:
    agent = visible_agent(request, agent_id)
    runs = for_listing(Run.objects.visible_to(request.user).listed().filter(agent=agent))
    return render(request, "runs/lists/_recent.html", {"agent": agent} | _listing(runs[:RECENT]))


@require_GET
def progress(request: Request) -> HttpResponse:
    """New values for the unfinished runs on a list. The rows themselves hold still."""
    ids = []
    for text in request.GET.getlist("run")[:PAGE_SIZE]:
        with suppress(ValueError):
            ids.append(UUID(text))
    runs = for_listing(Run.objects.visible_to(request.user).filter(pk__in=ids))
    response = render(request, "runs/lists/_progress.html", {"figures": request.GET.get("figures")} | _listing(runs))
    return trigger_client_event(response, "runs-progressed")


@require_http_methods(["GET", "POST"])
def delete(request: Request, run_id: UUID) -> HttpResponse:
    """GET is the dialog that asks first, since this can't be undone."""
    run = controllable_run(request, run_id)
    if request.method == "GET":
        return render(request, "runs/lists/_delete.html", {"row": ListedRun(run)})
    if delete_run(run, seconds=2):
        messages.success(request, "The run and its data were deleted.")
    else:
        messages.success(request, "The run was deleted. The rest of its data is being removed.")
    runs_url = reverse("agent-runs", args=[run.agent_id])
    on_its_page = str(run_id) in (request.htmx.current_url or "")
    return go_to(request, runs_url) if on_its_page else go_back(request, runs_url)
