"""The gallery of examples, and making one's own copy of one."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from designer.connections.finding import find_model
from designer.definition.steps import STEP_TYPES
from designer.errors import UserError
from designer.examples import Example, examples
from designer.models import Agent
from designer.web.http import Request, go_to


@require_GET
def gallery(request: Request) -> HttpResponse:
    own = Agent.objects.filter(owner=request.user, origin__startswith="example:", archived_at=None)
    copies = {agent.origin: agent for agent in own.only("origin").order_by("updated_at")}
    cards = [(example, _kinds_in(example), copies.get(example.origin)) for example in examples().values()]
    context = {"cards": cards, "runs_locally": _is_default_local()}
    return render(request, "designer/examples/gallery.html", context)


def _is_default_local() -> bool:
    try:
        return find_model().is_local
    except UserError:  # the run form explains it
        return False


def _kinds_in(example: Example) -> list[dict[str, str]]:
    kinds = (STEP_TYPES[name] for name in dict.fromkeys(step["type"] for step in example.document["steps"]))
    return [{"title": kind.title, "icon": kind.icon} for kind in kinds]


@require_POST
def from_example(request: Request) -> HttpResponse:
    if not (example := examples().get(request.POST.get("example", ""))):
        raise UserError("There is no such example. Reload the page, and choose one.")
    agent = example.copy_for(request.user)
    messages.success(request, f"This is your copy of “{agent.name}”. Press “Use the sample”, then Run.")
    return go_to(request, agent.get_absolute_url())
