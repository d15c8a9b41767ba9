"""The editor's page, and the requests by which it keeps its draft."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from designer.definition.parsing import read_document
from designer.editor.changes import describe_changes
from designer.editor.following import follow
from designer.editor.merging import merge
from designer.editor.renaming import rename
from designer.editor.samples import examine_with_samples, sample_files
from designer.errors import UserError
from designer.files.store import store_samples
from designer.models import Agent, Revision
from designer.models.agents import AgentJson, StaleVersion
from designer.web.access import editable_agent
from designer.web.http import Request


def posted_document(request: Request, name: str = "document") -> AgentJson:
    return read_document(request.POST.get(name, ""))


def _state_of(agent: Agent, user: User) -> dict[str, Any]:
    findings = examine_with_samples(agent.draft, user, agent.pk)
    return {
        "version": agent.draft_version,
        "revision": agent.revision and agent.revision.number,
        "published": bool(agent.revision and agent.revision.definition == agent.draft),
        "problems": [{"place": problem.place, "message": problem.message} for problem in findings.problems],
        "cautions": [{"place": caution.place, "message": caution.message} for caution in findings.cautions],
    }


@require_safe
@never_cache
def editor(request: Request, agent_id: UUID) -> HttpResponse:
    agent = editable_agent(request, agent_id)
    return render(request, "designer/editor/editor.html", {"agent": agent, "state": _state_of(agent, request.user)})


@require_http_methods(["GET", "POST"])
@never_cache
def draft(request: Request, agent_id: UUID) -> HttpResponse:
    """POST replaces the draft at `version`, and with `publish` makes it the revision. A stale caller gets 409."""
    agent = editable_agent(request, agent_id)
    if request.method == "GET":
        return JsonResponse(_state_of(agent, request.user) | {"document": agent.draft})
    document, version = posted_document(request), request.POST.get("version", "")
    if not (version.isdecimal() and len(version) < 10):
        raise UserError("The draft's version is missing. Reload the page.")
    try:
        with transaction.atomic():
            # The same document again is a retry whose first reply was lost.
            agent.save_draft(document, agent.draft_version if document == agent.draft else int(version), request.user)
            if "publish" in request.POST:
                agent.publish(document, request.user)
    except StaleVersion:
        agent.refresh_from_db()
        return JsonResponse(_state_of(agent, request.user) | {"document": agent.draft, "stale": True}, status=409)
    return JsonResponse(_state_of(agent, request.user))


@require_POST
def reconcile(request: Request, agent_id: UUID) -> HttpResponse:
    """Two tabs disagree. Both drafts go into History first, so that no choice between them loses work."""
    agent = editable_agent(request, agent_id)
    base, mine = posted_document(request, "base"), posted_document(request)
    agent.set_aside(agent.draft, request.user, Revision.Reason.AHEAD)
    agent.set_aside(mine, request.user, Revision.Reason.BEHIND)
    changes = [change.words for change in describe_changes(base, agent.draft, request.user)]
    reply = {"document": agent.draft, "merged": merge(base, mine, agent.draft), "changes": changes}
    return JsonResponse(_state_of(agent, request.user) | reply)


@require_POST
def renamed(request: Request, agent_id: UUID) -> HttpResponse:
    """The posted document with `names` changed, or having followed what was renamed since `before`. Saves nothing."""
    editable_agent(request, agent_id)
    document = posted_document(request)
    if "before" in request.POST:
        followed = follow(posted_document(request, "before"), document, sample_files(document, request.user))
        return JsonResponse({"document": followed.document, "steps": followed.steps})
    names = {old: str(new) for old, new in posted_document(request, "names").items()}
    return JsonResponse(rename(document, names))


@require_POST
def attach_samples(request: Request, agent_id: UUID) -> HttpResponse:
    agent = editable_agent(request, agent_id)
    files = store_samples(request.FILES.getlist("files"), request.user)
    agent.files.add(*files)
    return JsonResponse({"ids": [file.pk for file in files]})
