"""The list of agents. It is in this app because it shows each one's last run."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Q, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.timezone import now
from django.views.decorators.http import require_GET, require_POST

from designer.fields import storable
from designer.models import Agent
from designer.web.access import editable_agent
from designer.web.http import Request, go_back, wants_fragment
from designer.wording import counted
from runs.models import Run, Trigger
from runs.pages.lists.rows import unfinished

PAGE_SIZE = 30


@require_GET
def agent_list(request: Request) -> HttpResponse:
    search, archived = storable(request.GET.get("q", "")).strip()[:200], bool(request.GET.get("archived"))
    agents = Agent.objects.visible_to(request.user).listed()
    for word in search.split():
        agents = agents.filter(name__icontains=word)
    counts = agents.aggregate(all=Count("pk"), archived=Count("pk", filter=Q(archived_at__isnull=False)))
    its_runs = Run.objects.visible_to(request.user).listed().filter(agent=OuterRef("pk"))
    latest = its_runs.order_by("-created_at").values("pk")[:1]
    listed = agents.filter(archived_at__isnull=not archived).annotate(last_run_id=Subquery(latest))
    listed = listed.select_related("owner", "revision")
    page = Paginator(listed.order_by("-updated_at", "pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    last_ids = [agent.last_run_id for agent in page]  # type: ignore[attr-defined]
    runs = Run.objects.only("status", "created_at").in_bulk(list(filter(None, last_ids)))
    shown = [agent.pk for agent in page]
    context = {
        "page": page,
        "rows": list(zip(page, map(runs.get, last_ids), strict=True)),
        "editable": set(Agent.objects.editable_by(request.user).filter(pk__in=shown).values_list("pk", flat=True)),
        "unfinished": unfinished(runs.values()),
        "search": search,
        "archived": archived,
        "archived_count": counts["archived"],
        "active_count": counts["all"] - counts["archived"],
    }
    return render(request, "runs/lists/_agents.html" if wants_fragment(request) else "runs/lists/agents.html", context)


@require_POST
def archive(request: Request, agent_id: UUID) -> HttpResponse:
    """Move an agent out of the list, or with `restore` back into it. Its runs and revisions are kept."""
    agent = editable_agent(request, agent_id)
    agent.archived_at = None if "restore" in request.POST else now()
    agent.save(update_fields=["archived_at"])
    outcome = "is under Archived, with its runs" if agent.archived_at else "is back among your agents"
    counts = {
        "schedule": agent.schedules.filter(paused=False).exclude(next_at=None).count(),
        "trigger": agent.triggers.filter(paused=False).exclude(kind=Trigger.Kind.CALLBACK).count(),
    }
    if starters := [counted(count, noun) for noun, count in counts.items() if count]:
        outcome += f". It has {' and '.join(starters)}, which will start "
        outcome += "nothing until it is restored" if agent.archived_at else "it again"
    messages.success(request, f"“{agent.name}” {outcome}.")
    return go_back(request, reverse("agents"))
