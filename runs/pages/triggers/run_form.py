"""The run form, for inputs that a schedule or a trigger keeps."""

from collections.abc import Collection, Mapping
from typing import Any

from designer.definition.document import AgentDefinition
from designer.definition.values import decode, files_in
from designer.web.http import Request
from runs.engine.readings import settings_in
from runs.pages.starting.form import RunForm, field_name
from runs.pages.starting.views import with_uploads


def saved_run_form(
    request: Request,
    agent: AgentDefinition,
    arguments: Mapping[str, Any],
    *,
    without: Collection[str] = (),
    optional: bool = False,
) -> RunForm:
    """As it was posted, or else filled in from `arguments`."""
    refused: dict[str, str] = {}
    if request.method == "POST":
        data, refused = with_uploads(request, agent)
        form = RunForm(agent, request.user, data)
    else:
        initial, inputs = dict(arguments.get("options", {})), decode(arguments.get("inputs")) or {}
        for item in agent.inputs:
            value = inputs.get(item.name)
            ids = [file.id for file in files_in(value)]
            if value is not None and bool(ids) == item.holds_files:
                initial[field_name(item.name)] = ids or value
        form = RunForm(agent, request.user, settings=settings_in(inputs), initial=initial)
    for name in map(field_name, without):
        del form.inputs[name], form.fields[name]
    for name in form.inputs if optional else ():
        form.fields[name].required = False
    form.refuse_uploads(refused)
    return form
