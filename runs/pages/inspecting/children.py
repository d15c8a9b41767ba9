"""What a run's page shows of the runs that it called, and of the one that called it."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count

from designer.definition.values import public
from runs.engine.start import inputs_of
from runs.journal.events import ChildStarted
from runs.models import Call, Run
from runs.pages.inspecting.sections import Section
from runs.pages.inspecting.values import shown_outputs, shown_values


def with_children(sections: list[Section], user: User) -> list[Section]:
    """An entry for a child gains its inputs and outputs, if this user may see it."""
    for section in (each for each in sections if each["kind"] == ChildStarted.type):
        if child := Run.objects.visible_to(user).filter(pk=section["data"]["run"]).first():
            inputs = public(inputs_of(child))
            section |= {"child": child, "values": shown_values(inputs), "outputs": shown_outputs(child.outputs)}
    return sections


def family_of(run: Run, user: User) -> dict[str, Any]:
    context: dict[str, Any] = {}
    if run.parent_id:
        context["call"] = Call.objects.filter(child=run).only("label").first()
        context["caller"] = Run.objects.visible_to(user).select_related("agent").filter(pk=run.parent_id).first()
    if run.options.get("called"):
        counts = dict(run.children.values_list("status").annotate(Count("pk")).order_by("status"))
        context["called"] = {
            "total": sum(counts.values()),
            "statuses": [(Run.Status(status).label.lower(), count) for status, count in counts.items()],
            "to_come": run.calls.filter(child=None, state=Call.State.DUE).count(),
        }
    return context
