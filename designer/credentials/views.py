from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_http_methods

from designer.credentials.forms import CredentialForm
from designer.editor.drafts import objects, text
from designer.models import Agent, Credential
from designer.web.http import Request, go_to


@require_GET
def overview(request: Request) -> HttpResponse:
    credentials = Credential.objects.usable_by(request.user).select_related("owner").prefetch_related("shared_with")
    context = {"credentials": credentials, "kinds": Credential.Kind.choices}
    return render(request, "designer/credentials/overview.html", context)


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("secret")
def add(request: Request) -> HttpResponse:
    if (kind := request.GET.get("kind", Credential.Kind.BEARER)) not in Credential.Kind.values:
        raise Http404
    credential = Credential(owner=request.user, kind=kind)
    return _form(request, credential, f"New credential: {credential.get_kind_display().lower()}")


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("secret")
def edit(request: Request, pk: int) -> HttpResponse:
    credential = get_object_or_404(Credential, pk=pk, owner=request.user)
    return _form(request, credential, f"Edit {credential.name}")


@require_http_methods(["GET", "POST"])
def remove(request: Request, pk: int) -> HttpResponse:
    credential = get_object_or_404(Credential, pk=pk, owner=request.user)
    if request.method == "POST":
        credential.delete()
        return _done(request, f"Removed {credential.name}.")
    agents = [
        agent
        for agent in Agent.objects.visible_to(request.user).select_related("revision")
        if _names(agent, credential)
    ]
    context = {"title": f"Remove {credential.name}?", "credential": credential, "agents": agents}
    return render(request, "designer/credentials/_remove.html", context)


def _names(agent: Agent, credential: Credential) -> bool:
    steps = objects((agent.revision.definition if agent.revision else {}).get("steps"))
    return any(text(step.get("credential")).strip().lower() == credential.name for step in steps)


def _form(request: Request, credential: Credential, title: str) -> HttpResponse:
    form = CredentialForm(request.POST if request.method == "POST" else None, instance=credential)
    with transaction.atomic():
        if form.is_valid():
            return _done(request, f"Saved {form.save().name}.")
    status = 422 if form.is_bound else 200
    return render(request, "designer/credentials/_form.html", {"title": title, "form": form}, status=status)


def _done(request: Request, message: str) -> HttpResponse:
    messages.success(request, message)
    return go_to(request, reverse("credentials"))
