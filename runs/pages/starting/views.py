from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import trigger_client_event

from designer.definition.checker import runnable
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid, parse
from designer.definition.values import files_in
from designer.editor.callees import callees_of
from designer.editor.renaming import renames_between
from designer.errors import UserError
from designer.models import Agent
from designer.web.access import editable_agent, visible_agent
from designer.web.http import Request, go_to, wants_fragment
from runs.engine.privacy import searched_all_documents, shows_documents_to_others
from runs.engine.readings import settings_in
from runs.engine.start import inputs_of, start_run
from runs.engine.uploads import discard_unused, stage
from runs.models import Run
from runs.pages.starting.form import RunForm, field_name, posted_settings
from runs.steps.contract.results import RunOptions


@require_http_methods(["GET", "POST"])
def run_form(request: Request, agent_id: UUID) -> HttpResponse:
    """With `?draft=1` it starts a Debug run of the draft, and stays where it is. `?from=RUN` fills it in."""
    agent, document, debug = _agent_to_run(request, agent_id)
    template = "runs/start/_form.html" if wants_fragment(request) else "runs/start/page.html"
    context: dict[str, Any] = {"agent": agent, "document": document, "debug": debug}
    try:
        definition = runnable(document, callees_of(agent.pk, request.user))
    except Invalid as invalid:
        return render(request, template, context | {"problems": invalid.problems})

    if request.method == "GET":
        values, settings = _starting_values(request, agent, definition, debug)
        form = RunForm(definition, request.user, settings=settings, initial=values)
        return render(request, template, context | {"form": form})

    data, refused = with_uploads(request, definition)
    form = context["form"] = RunForm(definition, request.user, data)
    form.refuse_uploads(refused)
    if not (run := _start(request, form, agent, debug)):
        return render(request, template, context, status=422)
    url = run.get_absolute_url()
    if debug and request.htmx:
        return trigger_client_event(render(request, template, context), "run-started", {"run": run.pk, "url": url})
    return go_to(request, url)


@require_http_methods(["GET", "POST"])
def input_field(request: Request, agent_id: UUID, name: str) -> HttpResponse:
    """POST redraws one field, after an upload, `picked`, `?sample=1` or `?remove=ID|all`. GET is its picker."""
    agent, document, debug = _agent_to_run(request, agent_id)
    definition, key = parse(document), field_name(name)
    item = next((item for item in definition.inputs if item.name == name), None)
    if item is None:
        raise UserError(f"The agent no longer has the input “{name}”. Reload the page.")
    data, refused = with_uploads(request, definition)
    values = item.sample if "sample" in request.GET else data.getlist(key) + data.getlist("picked")
    values = [value for value in values if request.GET.get("remove") not in (value, "all")]
    values = values if item.type == "files" else values[-1:]
    # The sheet or the header row of one file says nothing about the next.
    settings = posted_settings(data, definition) if values == request.POST.getlist(key) else {}
    initial = {key: values if item.holds_files else "".join(values)}
    form = RunForm(definition, request.user, settings=settings, initial=initial)
    context = {"agent": agent, "debug": debug, "form": form, "field": form[key], "refusal": refused.get(key)}
    if request.method == "GET":
        return render(request, "runs/start/_pick.html", context | {"multiple": item.type == "files"})
    if item.holds_files:
        discard_unused(form.files_among([old for old in request.POST.getlist(key) if old not in values]))
    response = render(request, "runs/start/_input.html", context)
    return trigger_client_event(response, "close-dialog") if request.htmx.trigger == "pick-documents" else response


@require_POST
def run_again(request: Request, run_id: UUID) -> HttpResponse:
    """The same inputs and options, on the agent as it is now. If they no longer fit it, the form says why."""
    runs = Run.objects.controllable_by(request.user).filter(agent__in=Agent.objects.visible_to(request.user))
    earlier = get_object_or_404(runs, pk=run_id)
    debug = earlier.origin == Run.Origin.DEBUG
    revision = earlier.revision if debug else earlier.agent.revision or earlier.revision
    origin = Run.Origin.DEBUG if debug else Run.Origin.WEB
    options = RunOptions(**earlier.options).for_another_run()
    form_url = f"{reverse('run-form', args=[earlier.agent_id])}?from={earlier.pk}"
    was_warned = earlier.owner == request.user and searched_all_documents(earlier)
    try:
        if not was_warned and shows_documents_to_others(revision, request.user, trial=debug):
            messages.warning(request, "It was not started yet. Read who will see it first.")
            return go_to(request, form_url + "&draft=1" * debug)
        run = start_run(revision, request.user, inputs_of(earlier), origin=origin, options=options)
    except Invalid as invalid:
        messages.error(request, f"It can't run again as it was. {invalid}")
        return go_to(request, form_url)
    return go_to(request, run.get_absolute_url())


def _agent_to_run(request: Request, agent_id: UUID) -> tuple[Agent, dict[str, Any], bool]:
    debug = bool(request.GET.get("draft"))
    agent = (editable_agent if debug else visible_agent)(request, agent_id)
    if debug:
        return agent, agent.draft, True
    if agent.revision is None:
        raise UserError("This agent has not been saved yet. Save it in the editor, then run it.")
    return agent, agent.revision.definition, False


def _start(request: Request, form: RunForm, agent: Agent, debug: bool) -> Run | None:
    if not form.is_valid():
        return None
    revision = agent.snapshot(agent.draft, request.user) if debug or not agent.revision else agent.revision
    origin, options = Run.Origin.DEBUG if debug else Run.Origin.WEB, form.options(request.POST.get("action", ""))
    try:
        return start_run(revision, request.user, form.given(), origin=origin, options=options)
    except Invalid as invalid:
        form.add_problems(invalid.problems)
        return None


def with_uploads(request: Request, definition: AgentDefinition) -> tuple[QueryDict, dict[str, str]]:
    """The posted values with each upload stored and named by its id, and why any was refused, by field."""
    data, refused = request.POST.copy(), {}
    for item in (item for item in definition.inputs if item.holds_files):
        key = field_name(item.name)
        ids = [value for value in data.getlist(key) if value]
        for upload in request.FILES.getlist(key):
            try:
                ids.append(str(stage(upload, request.user).pk))
            except UserError as error:
                refused[key] = str(error)
        data.setlist(key, ids if item.type == "files" else ids[-1:])
    return data, refused


def _chosen_options(run: Run) -> dict[str, Any]:
    """A budget that came from the agent is left out, so that it follows the agent as it is now."""
    defaults = dict(run.definition.budget)
    chosen = {name: run.options.get(name) for name in RunForm.declared_fields if name != "send"}
    return {name: value for name, value in chosen.items() if value and value != defaults.get(name)}


def _starting_values(
    request: Request, agent: Agent, definition: AgentDefinition, debug: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """An earlier run's inputs and settings, under any in the query: the editor sends those as it reloads the form."""
    runs = Run.objects.visible_to(request.user).filter(agent=agent)
    try:
        earlier = runs.filter(pk=UUID(request.GET["from"])).first()
    except (KeyError, ValueError):
        earlier = (
            runs.filter(origin=Run.Origin.DEBUG, owner=request.user).order_by("-created_at").first() if debug else None
        )
    document = definition.model_dump(mode="json", by_alias=True, exclude_unset=True)
    renames = renames_between(earlier.revision.definition, document) if earlier else {}
    before = {renames.get(name, name): value for name, value in inputs_of(earlier).items()} if earlier else {}
    values: dict[str, Any] = {name: request.GET[name] for name in RunForm.declared_fields if name in request.GET}
    if earlier and "from" in request.GET:
        values = _chosen_options(earlier) | values
    settings = posted_settings(request.GET, definition)
    for item in definition.inputs:
        key, value = field_name(item.name), before.get(item.name)
        ids = [file.id for file in files_in(value)]
        if key in request.GET:
            values[key] = request.GET.getlist(key) if item.holds_files else request.GET[key]
        elif value is not None and bool(ids) == item.holds_files:
            values[key] = ids or value
            settings |= settings_in({item.name: value})
    return values, settings
