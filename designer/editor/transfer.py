"""Where agents come from and go to: an empty canvas, a JSON file, a copy."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from designer import limits
from designer.definition.base import Problem
from designer.definition.document import FORMAT
from designer.definition.parsing import Invalid, parse, read_document
from designer.editor.drafts import text
from designer.files.downloads import attachment_headers
from designer.json_text import json_file
from designer.models import Agent
from designer.models.agents import AgentJson
from designer.web.access import editable_agent, visible_agent
from designer.web.http import Request


@require_http_methods(["GET", "POST"])
def new_agent(request: Request) -> HttpResponse:
    if request.method == "GET":
        return render(request, "designer/editor/new.html")
    name = request.POST.get("name", "").strip()[:200] or "Untitled agent"
    document = {"format": FORMAT, "name": name, "inputs": [], "steps": [], "edges": [], "outputs": []}
    return redirect("agent-edit", Agent.objects.create_from(document, request.user).pk)


@require_POST
def import_agent(request: Request) -> HttpResponse:
    """A document of the right shape comes in even with problems, which the editor then shows."""
    upload = request.FILES.get("file")
    try:
        if not upload:
            raise Invalid(Problem((), "Choose an agent's JSON file."))
        document = read_document(upload.read(limits.AGENT_BYTES.value + 1))
        parse(document)
    except Invalid as invalid:
        context = {"problems": invalid.problems, "file_name": upload and upload.name}
        return render(request, "designer/editor/new.html", context, status=422)
    agent = Agent.objects.create_from(document, request.user)
    messages.success(request, f"Imported “{agent.name}”.")
    return redirect(agent)


def _agent_and_document(request: Request, agent_id: UUID) -> tuple[Agent, AgentJson]:
    """The saved revision, or with `?draft=1` the draft, which only its editors may read."""
    wants_draft = bool(request.GET.get("draft"))
    agent = (editable_agent if wants_draft else visible_agent)(request, agent_id)
    return agent, agent.revision.definition if agent.revision and not wants_draft else agent.draft


@require_safe
def export_agent(request: Request, agent_id: UUID) -> HttpResponse:
    agent, document = _agent_and_document(request, agent_id)
    name = f"{(text(document.get('name')) or agent.name).replace('/', ' ')}.json"
    return HttpResponse(json_file(document), content_type="application/json", headers=attachment_headers(name))


@require_POST
def duplicate(request: Request, agent_id: UUID) -> HttpResponse:
    agent, document = _agent_and_document(request, agent_id)
    name = f"{text(document.get('name')) or agent.name} (copy)"
    copy = Agent.objects.create_from(document | {"name": name}, request.user)
    messages.success(request, f"This is your copy of “{agent.name}”.")
    return redirect("agent-edit", copy.pk)
