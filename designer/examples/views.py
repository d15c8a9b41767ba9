"""The gallery of examples."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from designer.definition.steps import STEP_TYPES
from designer.examples import Example, examples
from designer.models import Agent
from designer.web.http import Request


@require_GET
def gallery(request: Request) -> HttpResponse:
    own = Agent.objects.filter(owner=request.user, origin__startswith="example:", archived_at=None)
    copies = {agent.origin: agent for agent in own.only("origin").order_by("updated_at")}
    cards = [(example, _kinds_in(example), copies.get(example.origin)) for example in examples().values()]
    return render(request, "designer/examples/gallery.html", {"cards": cards})


def _kinds_in(example: Example) -> list[dict[str, str]]:
    kinds = (STEP_TYPES[name] for name in dict.fromkeys(step["type"] for step in example.document["steps"]))
    return [{"title": kind.title, "icon": kind.icon} for kind in kinds]
