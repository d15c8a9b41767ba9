from collections.abc import Callable
from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from designer.connections import mcp_views
from designer.connections.finding import (
    check_address,
    check_key,
    describe,
    environment_model,
    environment_target,
    find_model,
    has_environment,
    saved_target,
)
from designer.connections.forms import ConnectionForm, ModelForm
from designer.connections.removal import consequences_of_removing
from designer.connections.trial import offered_models, try_out
from designer.errors import UserError
from designer.llm.local.catalog import local_state
from designer.llm.presets import PRESETS
from designer.llm.target import searxng_url
from designer.models import ConnectedModel, Connection
from designer.web.http import Request, admins_only, go_to


@require_GET
def overview(request: Request) -> HttpResponse:
    connections = [
        (connection, PRESETS[connection.provider], [(entry, describe(entry)) for entry in connection.offered.all()])
        for connection in Connection.objects.prefetch_related("offered")
    ]
    context = {"connections": connections, "presets": PRESETS, "has_searxng": bool(searxng_url())}
    context |= _or_problem("default", find_model) | _or_problem("local", local_state)
    if has_environment():
        context |= _or_problem("environment", environment_target)
    return render(request, "designer/connections/overview.html", context | mcp_views.listing())


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("key")
@admins_only
def add_connection(request: Request) -> HttpResponse:
    provider = request.GET.get("provider", "openai")
    if not (preset := PRESETS.get(provider)):
        raise Http404
    taken = set(Connection.objects.values_list("names__name", flat=True))
    name = next(
        name for name in (provider, *(f"{provider}-{n}" for n in range(2, len(taken) + 3))) if name not in taken
    )
    connection = Connection(provider=provider, name=name, base_url=preset.base_url)
    form = ConnectionForm(request.POST or None, instance=connection)
    model_form = ModelForm(request.POST or None, prefix="model", initial={"name": preset.model})
    if all([form.is_valid(), model_form.is_valid()]):
        with transaction.atomic():
            model_form.instance.connection = form.save()
            model_form.save()
        return _done(request, f"Connected {model_form.instance.name}. Press Test to try it.")
    title = "Connect another provider" if provider == "other" else f"Connect {preset.label}"
    return _dialog(request, "connection_form", title, form=form, model_form=model_form)


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("key")
@admins_only
def edit_connection(request: Request, pk: int) -> HttpResponse:
    connection = get_object_or_404(Connection, pk=pk)
    title, before = f"Edit {connection.name}", connection.name
    form = ConnectionForm(request.POST or None, instance=connection)
    if form.is_valid():
        return _saved(request, before, form.save().name)
    return _dialog(request, "connection_form", title, form=form)


@require_http_methods(["GET", "POST"])
@admins_only
def remove_connection(request: Request, pk: int) -> HttpResponse:
    connection = get_object_or_404(Connection, pk=pk)
    if request.method == "GET":
        return _ask_before_removing(request, connection, "connection")
    connection.delete()
    return _done(request, f"Removed {connection.name} and its key.")


@require_http_methods(["GET", "POST"])
@admins_only
def add_model(request: Request, pk: int) -> HttpResponse:
    connection = get_object_or_404(Connection, pk=pk)
    return _model_form(request, ConnectedModel(connection=connection), f"Add a model to {connection.name}")


@require_http_methods(["GET", "POST"])
@admins_only
def edit_model(request: Request, pk: int) -> HttpResponse:
    entry = get_object_or_404(ConnectedModel, pk=pk)
    return _model_form(request, entry, f"Edit {entry.name}")


@require_POST
@admins_only
def make_default(request: Request, pk: int) -> HttpResponse:
    entry = get_object_or_404(ConnectedModel, pk=pk)
    entry.make_default()
    if overriding := environment_model():
        return _done(request, f"{entry.name} will be the default once BRANCHLINE_MODEL no longer names {overriding}.")
    return _done(request, f"{entry.name} is now the default.")


@require_http_methods(["GET", "POST"])
@admins_only
def remove_model(request: Request, pk: int) -> HttpResponse:
    entry = get_object_or_404(ConnectedModel, pk=pk)
    if request.method == "GET":
        return _ask_before_removing(request, entry, "model")
    entry.delete()
    return _done(request, f"Removed {entry.name}.")


@require_POST
@admins_only
def try_model(request: Request) -> HttpResponse:
    context = _or_problem("trial", lambda: async_to_sync(try_out)(find_model(request.POST.get("spec"))))
    return render(request, "designer/connections/_test_result.html", context)


@require_POST
@sensitive_post_parameters("key")
@admins_only
def list_models(request: Request) -> HttpResponse:
    """For a saved connection, or for the address and key in a form that is not yet saved."""
    if (pk := request.GET.get("connection", "")).isdecimal():
        connection = get_object_or_404(Connection, pk=pk)
    elif (provider := request.GET.get("provider", "")) in PRESETS:
        connection = Connection(provider=provider, name=request.POST.get("name") or provider)
    else:
        raise Http404

    def offered() -> list[str]:
        if connection.provider == "azure":  # its list holds the models that could be deployed
            raise UserError("Azure doesn’t list deployments here. Copy your deployment’s name from its portal.")
        if connection.pk is None:
            connection.base_url = check_address(request.POST.get("base_url", "").strip(), "The address")
            connection.set_key(check_key(request.POST.get("key", "").strip(), "The API key"))
        return async_to_sync(offered_models)(saved_target(ConnectedModel(connection=connection)))

    name = request.POST.get("name" if connection.pk else "model-name", "").strip()
    return render(request, "designer/connections/_offered.html", _or_problem("offered", offered) | {"name": name})


def _model_form(request: Request, entry: ConnectedModel, title: str) -> HttpResponse:
    before, form = entry.name, ModelForm(request.POST or None, instance=entry)
    if form.is_valid():
        return _saved(request, before, form.save().name)
    return _dialog(request, "model_form", title, model_form=form)


def _ask_before_removing(request: Request, removed: Connection | ConnectedModel, kind: str) -> HttpResponse:
    effects = consequences_of_removing(removed, request.user)
    return _dialog(request, "remove", f"Remove {removed.name}?", kind=kind, effects=effects)


def _or_problem(name: str, find: Callable[[], object]) -> dict[str, Any]:
    """This page is where broken settings get mended, so it shows their errors in place."""
    try:
        return {name: find()}
    except UserError as error:
        return {f"{name}_problem": str(error)}


def _dialog(request: Request, template: str, title: str, **context: object) -> HttpResponse:
    status = 422 if request.method == "POST" else 200
    return render(request, f"designer/connections/_{template}.html", {"title": title, **context}, status=status)


def _saved(request: Request, before: str, name: str) -> HttpResponse:
    followed = f" Steps that name {before} now use it." if before not in ("", name) else ""
    return _done(request, f"Saved {name}.{followed}")


def _done(request: Request, message: str) -> HttpResponse:
    messages.success(request, message)
    return go_to(request, reverse("settings"))
