"""The form of a new or an existing trigger."""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.timezone import get_current_timezone_name
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from designer.definition.checker import runnable
from designer.definition.document import AgentDefinition
from designer.definition.parsing import Invalid
from designer.errors import UserError
from designer.web.access import visible_agent
from designer.web.http import Request, go_to
from runs.engine.uploads import discard_unused
from runs.models import Trigger
from runs.pages.starting.form import RunForm
from runs.pages.triggers.forms import FORMS, TriggerForm
from runs.pages.triggers.listing import listed
from runs.pages.triggers.run_form import saved_run_form
from runs.pages.triggers.secrets import secret_context
from runs.triggers.disk import NO_ROOT, folders_on_offer
from runs.triggers.rules import check_not_archived
from runs.triggers.saving import Chosen, save_trigger
from runs.triggers.starting import check_receiving_input, receiving_inputs

Kind = Trigger.Kind
_PAGE = "runs/triggers/form.html"


@never_cache
@require_http_methods(["GET", "POST"])
def new(request: Request, agent_id: UUID, kind: str) -> HttpResponse:
    agent = visible_agent(request, agent_id)
    if kind not in Kind.values:
        raise Http404
    trigger = Trigger(owner=request.user, agent=agent, kind=kind, zone=get_current_timezone_name())
    # The form brings the new trigger's id, so that sending it again adds no second one.
    with suppress(ValueError):
        trigger.pk = UUID(request.POST.get("id", ""))
    if Trigger.objects.filter(pk=trigger.pk).exists():
        messages.warning(request, f"You have added this {trigger.noun} already, so no second one was added.")
        return go_to(request, trigger.get_absolute_url())
    return _form_page(request, trigger, listed(request, agent))


@require_http_methods(["GET", "POST"])
def edit(request: Request, trigger_id: UUID) -> HttpResponse:
    trigger = get_object_or_404(Trigger.objects.changeable_by(request.user), pk=trigger_id)
    return _form_page(request, trigger, {"editing": trigger})


def _form_page(request: Request, trigger: Trigger, context: dict[str, Any]) -> HttpResponse:
    posted = request.method == "POST"
    context |= {"agent": trigger.agent, "trigger": trigger, "kind": trigger.kind, "version": trigger.version}
    try:
        definition = _definition_for(trigger)
    except Invalid as invalid:
        return render(request, _PAGE, context | {"problems": invalid.problems}, status=422 if posted else 200)
    except UserError as error:
        return render(request, _PAGE, context | {"refusal": str(error)}, status=422 if posted else 200)
    own = FORMS[Kind(trigger.kind)](request.POST if posted else None, trigger, definition)
    form = None if trigger.kind == Kind.CALLBACK else _run_form(request, trigger, definition)
    if posted and request.POST.get("version", "") != trigger.version:
        context["conflict"] = f"This {trigger.noun} was changed in another tab. Save again to replace that change."
    elif own.is_valid() and (form is None or form.is_valid()) and (saved := _save(request, trigger, own, form)):
        return saved
    context |= {"own": own, "form": form}
    if trigger.kind == Kind.FOLDER:
        context |= {"folders": folders_on_offer(), "arriving": receiving_inputs(definition, trigger.kind)[0].name}
    return render(request, _PAGE, context, status=422 if posted else 200)


def _definition_for(trigger: Trigger) -> AgentDefinition:
    """Raises why the agent can't have such a trigger."""
    agent = trigger.agent
    check_not_archived(agent)
    definition = runnable(agent.revision.definition if agent.revision else agent.draft)
    if trigger.kind == Kind.FOLDER and not settings.WATCH_ROOT:
        raise UserError(NO_ROOT)
    if trigger.kind == Kind.FOLDER and not receiving_inputs(definition, trigger.kind):
        check_receiving_input(definition, trigger)
    return definition


def _run_form(request: Request, trigger: Trigger, definition: AgentDefinition) -> RunForm:
    """What must be filled in depends on what arrives, so saving checks that."""
    arriving = receiving_inputs(definition, trigger.kind)
    without = [arriving[0].name] if trigger.kind == Kind.FOLDER and len(arriving) == 1 else []
    return saved_run_form(request, definition, trigger.arguments, without=without, optional=True)


def _save(request: Request, trigger: Trigger, own: TriggerForm, form: RunForm | None) -> HttpResponse | None:
    chosen, is_new = Chosen(**own.cleaned_data), trigger._state.adding
    if form:
        inputs = {name: value for name, value in form.given().items() if name not in _left_open(form, trigger)}
        chosen = replace(chosen, inputs=inputs, options=form.options("run"))
    files_before = [] if is_new else list(trigger.files.all())
    try:
        secret = save_trigger(trigger, chosen)
    except Invalid as invalid:
        for problem in invalid.problems:
            setting = problem.place[0] if problem.place else None
            if form and setting not in own.fields:
                form.add_problems([problem])
            else:
                own.add_error(str(setting) if setting in own.fields else None, problem.message)
        return None
    discard_unused(files_before)
    if secret:
        return render(request, "runs/triggers/created.html", secret_context(request, trigger, secret))
    messages.success(request, f"The folder “{trigger.path}” is being watched." if is_new else "Saved.")
    return go_to(request, trigger.get_absolute_url())


def _left_open(form: RunForm, trigger: Trigger) -> list[str]:
    """An untouched default goes on following the agent, and an untouched box is for a webhook's sender to set."""
    untouched = [item for key, item in form.inputs.items() if key not in form.changed_data and not item.holds_files]
    return [item.name for item in untouched if item.default is not None or trigger.kind == Kind.WEBHOOK]
