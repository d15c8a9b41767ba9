from typing import Any, Literal
from uuid import UUID

from ninja import Field, Router, Schema

from designer.api.common import REFUSALS, ProblemOut
from designer.chat.setup import checked_message
from designer.definition.checker import Findings
from designer.definition.parsing import read_document
from designer.editor.samples import examine_with_samples
from designer.fields import dump_json, storable
from designer.web.access import editable_agent
from designer.web.http import Request

router = Router(tags=["Agents"])


class Said(Schema):
    role: Literal["user", "assistant"]
    content: str


class ChatIn(Schema):
    message: str
    history: list[Said] = Field([], max_length=200, description="The conversation so far, which is not kept for you")
    definition: dict[str, Any] | None = Field(None, description="A document to edit in place of the saved one")


class ChatUsage(Schema):
    prompt_tokens: int
    completion_tokens: int
    cost: float | None


class ChatOut(Schema):
    reply: str
    proposal: dict[str, Any] | None
    problems: list[ProblemOut] = Field(description="Those that the proposal still has")
    cautions: list[ProblemOut] = Field(description="What in the proposal can run, and is almost surely wrong")
    error: str | None = Field(description="Why the model could not answer. The reply ends with it")
    notes: list[str] = Field(description="What was left out to fit the model's context")
    usage: ChatUsage


@router.post("/agents/{uuid:agent_id}/chat", response={200: ChatOut, **REFUSALS})
def chat(request: Request, agent_id: UUID, body: ChatIn) -> dict[str, Any]:
    """Ask for a change in words, and get the changed document. Nothing is saved: PUT the proposal to keep it."""
    from designer.chat.builder import answer
    from designer.chat.work import Work, awaited

    agent = editable_agent(request, agent_id)
    assert agent.revision
    start = agent.revision.definition if body.definition is None else read_document(dump_json(body.definition))
    history = [{"role": said.role, "content": storable(said.content)} for said in body.history]
    work = Work(start)
    with awaited():
        answer(work, checked_message(body.message), request.user, history)
    proposal = None if work.error or work.document == start else work.document
    return {
        "reply": work.reply,
        "proposal": proposal,
        **(examine_with_samples(proposal, request.user) if proposal else Findings([], [])).to_json(),
        "error": work.error or None,
        "notes": [words for kind, words in work.log if kind == "note"],
        "usage": work,
    }
