"""A new agent from a description."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from designer.chat.setup import chat_model, checked_message
from designer.chat.turns import chat_url, start_turn
from designer.definition.document import FORMAT
from designer.files.store import store_samples
from designer.models import Agent
from designer.web.http import Request, go_to


@require_POST
def from_description(request: Request) -> HttpResponse:
    message = checked_message(request.POST.get("message", ""))
    chat_model()
    files = store_samples(request.FILES.getlist("files"), request.user)
    agent = Agent.objects.create_from({"format": FORMAT, "name": "Untitled agent"}, request.user)
    start_turn(agent, request.user, message, files)
    return go_to(request, chat_url(agent))
