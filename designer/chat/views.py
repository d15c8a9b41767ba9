"""The chat beside the canvas. Its requests answer with the whole conversation, as HTML inside JSON."""

import asyncio
import json
from collections.abc import AsyncIterator
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from designer.chat.proposals import Offer, offer, standing
from designer.chat.setup import checked_message
from designer.chat.turns import TICK_SECONDS, Decision, Status, latest, open_proposal, start_turn, turns_of
from designer.errors import Conflict
from designer.files.store import store_samples
from designer.models import Agent, ChatTurn
from designer.models.agents import AgentJson
from designer.web.access import editable_agent
from designer.web.http import Request

_TURNS_SHOWN = 100


def _offer_of(turn: ChatTurn, agent: Agent) -> Offer:
    return offer(turn.base, turn.proposal, agent.draft, turn.author)


def _conversation(request: Request, agent: Agent, applied: AgentJson | None = None, **more: object) -> JsonResponse:
    """`applied` is the draft that the editor is about to have."""
    turns = latest(turns_of(agent, request.user), _TURNS_SHOWN)
    running = next((turn for turn in turns if turn.is_running), None)
    pending = next((turn for turn in turns if turn.decision == Decision.OPEN), None)
    offered = pending and _offer_of(pending, agent)
    accepted = ChatTurn.objects.filter(pk__in=[turn.pk for turn in turns], decision=Decision.APPLIED)
    standings = {
        turn.pk: standing(turn.base, turn.proposal, applied or agent.draft)
        for turn in accepted.only("base", "proposal")
    }
    rows = [(turn, standings.get(turn.pk)) for turn in turns]
    context = {"agent": agent, "turns": rows, "running": running, "offer": offered}
    state = {
        "html": render_to_string("designer/chat/_turns.html", context),
        "stream": running and reverse("chat-stream", args=[agent.pk]),
        "proposal": offered.document if offered and offered.changes else None,
        "follows_draft": bool(pending or standings),
        "pending": bool(pending),
        **({"applied": applied} if applied else {}),
    }
    return JsonResponse(state | more)


@require_http_methods(["GET", "POST"])
@never_cache
def conversation(request: Request, agent_id: UUID) -> HttpResponse:
    agent = editable_agent(request, agent_id)
    if request.method == "POST":
        message = checked_message(request.POST.get("message", ""))
        start_turn(agent, request.user, message, store_samples(request.FILES.getlist("files"), request.user))
    return _conversation(request, agent)


@require_POST
def stop(request: Request, agent_id: UUID) -> HttpResponse:
    agent = editable_agent(request, agent_id)
    turns_of(agent, request.user).filter(status=Status.RUNNING).update(stop_requested=True)
    return _conversation(request, agent)


@require_POST
def clear(request: Request, agent_id: UUID) -> HttpResponse:
    agent = editable_agent(request, agent_id)
    turns_of(agent, request.user).delete()
    return _conversation(request, agent)


@require_POST
def decide(request: Request, agent_id: UUID) -> HttpResponse:
    """Apply hands the document to the editor, which makes it one undo step and saves it like any other edit."""
    agent = editable_agent(request, agent_id)
    turns = turns_of(agent, request.user)
    turn_id = request.POST.get("turn", "")
    turn = turns.exclude(decision="").filter(pk=turn_id).first() if turn_id.isdecimal() and len(turn_id) < 19 else None
    if not turn:
        raise Conflict("That proposal is gone: the conversation has been cleared.")
    if turns.filter(status=Status.RUNNING).exists():
        raise Conflict("The chat is still answering. Wait for it, or stop it.")
    still_open = turns.filter(pk=turn.pk, decision=Decision.OPEN)
    match request.POST.get("choice"):
        case "apply":
            offered = _offer_of(turn, agent)
            seen = (request.POST.get("basis"), request.POST.get("version")) == (offered.basis, str(agent.draft_version))
            if seen and offered.document and still_open.update(decision=Decision.APPLIED):
                return _conversation(request, agent, applied=offered.document)
            return _conversation(request, agent, outdated=True)
        case "discard":
            still_open.update(decision=Decision.DISCARDED)
        case "reopen":
            open_proposal(turn)
    return _conversation(request, agent)


@require_GET
@never_cache
def stream(request: Request, agent_id: UUID) -> HttpResponse | StreamingHttpResponse:
    """Server-sent events, each with the whole answer so far: one that is missed, or a late start, loses nothing."""
    agent = editable_agent(request, agent_id)
    turn_id = turns_of(agent, request.user).filter(status=Status.RUNNING).values_list("pk", flat=True).first()
    if not turn_id:
        return HttpResponse(status=204)
    sent: dict[str, object] = {}

    def news() -> dict[str, object]:
        try:
            turn = turns_of(agent, request.user).defer("base", "proposal").filter(pk=turn_id).first()
            if not turn or not turn.is_running:
                return {"ended": True}
            found: dict[str, object] = {}
            progress = (turn.log, turn.typing, turn.activity, turn.tokens, turn.stop_requested)
            if progress != sent.get("progress"):
                found["html"] = render_to_string("designer/chat/_answer.html", {"turn": turn})
            if turn.changes and turn.changes != sent.get("changes"):
                found["proposal"] = turn.proposal
            sent.update(progress=progress, changes=turn.changes)
            return found
        finally:
            connection.close()  # a pooled one is not held for as long as a model takes

    async def events() -> AsyncIterator[str]:
        while True:
            found = await sync_to_async(news)()
            if found:
                yield f"data: {json.dumps(found)}\n\n"
            if "ended" in found:
                return
            await asyncio.sleep(TICK_SECONDS)

    return StreamingHttpResponse(events(), content_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
