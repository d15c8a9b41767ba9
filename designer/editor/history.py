"""An agent's revisions: what changed between two, and going back to one."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from designer.editor.changes import describe_changes
from designer.models import Agent, Revision
from designer.web.access import editable_agent
from designer.web.http import Request
from designer.wording import counted

_DRAFTS_A_PAGE = 20
_CHANGES_TOLD = 3


@require_safe
def history(request: Request, agent_id: UUID) -> HttpResponse:
    """`show` and `against` are revisions' keys. By default the newest work is compared with what came before it."""
    agent = editable_agent(request, agent_id)
    listed = agent.revisions.select_related("author").defer("definition").order_by("-pk")
    saved = listed.exclude(number=None)
    has_draft = not agent.revision or agent.revision.definition != agent.draft
    shown = _chosen(agent, request.GET.get("show", "")) or (None if has_draft else agent.revision)
    earlier = saved.filter(pk__lt=shown.pk) if shown else saved
    against = _chosen(agent, request.GET.get("against", "")) or earlier.first()
    document = shown.definition if shown else agent.draft
    before = against.definition if against else {"name": document.get("name")}
    kept = agent.revisions.filter(number=None).select_related("author").order_by("-pk")
    drafts = Paginator(kept, _DRAFTS_A_PAGE).get_page(request.GET.get("drafts"))
    context = {
        "agent": agent,
        "page": Paginator(saved, 30).get_page(request.GET.get("page")),
        "drafts_page": drafts,
        "drafts": [(draft, _summary(draft, request.user)) for draft in drafts],
        "comparable": saved.values_list("pk", "number"),
        "has_draft": has_draft,
        "shown": shown,
        "against": against,
        "document": document,
        "before": before,
        "changes": describe_changes(before, document, request.user),
        "can_restore": shown and document != agent.draft,
    }
    return render(request, "designer/editor/history.html", context)


def _summary(draft: Revision, user: User) -> str:
    """What tells it from the draft or revision before it."""
    earlier = Revision.objects.filter(agent=draft.agent_id, pk__lt=draft.pk).order_by("-pk").first()
    changes = describe_changes(earlier.definition if earlier else {}, draft.definition, user)
    words = [change.words for change in changes[:_CHANGES_TOLD]]
    if others := len(changes) - len(words):
        words.append(f"And {counted(others, 'more change')}.")
    return " ".join(words)


def _chosen(agent: Agent, key: str) -> Revision | None:
    return get_object_or_404(agent.revisions, pk=int(key)) if key.isdecimal() else None


@require_POST
def restore(request: Request, agent_id: UUID, revision_id: int) -> HttpResponse:
    agent = editable_agent(request, agent_id)
    revision = get_object_or_404(agent.revisions, pk=revision_id)
    agent.restore(revision, request.user)
    name = str(revision) if revision.number else "That version"
    messages.success(request, f"{name} is now the draft. Press Save to make it what others run.")
    return redirect("agent-edit", agent.pk)
