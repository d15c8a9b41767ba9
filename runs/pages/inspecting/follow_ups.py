"""Ask about this run: a follow-up question, answered from the same documents in a run of its own.

One person's questions about one run are the runs of one unlisted agent, which has that run's model and budget.
"""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from designer.errors import UserError
from designer.files.store import visible_files
from designer.formats.citations import without_citations
from designer.models import Agent, Revision
from designer.web.http import Request, go_to
from designer.wording import clipped
from runs.access import visible_run
from runs.engine.start import start_run
from runs.journal.events import Ended
from runs.journal.trace import read_all
from runs.models import Run
from runs.steps.contract.results import RunOptions

LONGEST_QUESTION = 2_000
_ORIGIN = "internal:questions-about:"
_EARLIER_CHARACTERS = 1_500
_INTENT = """\
{{question}}

(This follows up on the earlier answer below. Use it only to understand the question: it is not a source.)
{{earlier_answer}}"""


class QuestionForm(forms.Form):
    question = forms.CharField(max_length=LONGEST_QUESTION, error_messages={"required": "Type a question first."})


@dataclass(frozen=True)
class Analysed:
    """What a finished run read in full."""

    document_ids: list[str]
    model: str | None
    answer: str


def analysed_by(run: Run) -> Analysed | None:
    readers = {step.id: step for step in run.definition.steps if "coverage" in step.gives()}
    if run.status not in Run.COMPLETE or not readers:
        return None
    events = read_all(run.events.filter(step__in=readers), Ended)
    # A step that ran again counts as it last ran. Each call of a tool counts.
    latest = {(event.step, event.data.span if readers[event.step].tool_of else ""): event for event in events}
    results = [(step, event.data.values) for (step, _), event in latest.items()]
    if not (results := [(step, data) for step, data in results if data.get("sources")]):
        return None
    ids = dict.fromkeys(source["id"] for _, data in results for source in data["sources"])
    step, data = results[-1]
    shown = [output["text"] for output in run.outputs if output["format"] == "text" and output["delivered"]]
    model = RunOptions(**run.options).model or readers[step].wanted_model
    return Analysed(list(ids), model, without_citations("\n\n".join(shown) or data["response"]))


def asked_about(run: Run) -> str | None:
    """The id of the run that this one is a question about."""
    return run.agent.origin.removeprefix(_ORIGIN) if run.agent.origin.startswith(_ORIGIN) else None


def questions_beside(run: Run, user: User) -> list[Run]:
    """The user's other questions about this run, or about the same run as this one, oldest first."""
    asked = Run.objects.filter(owner=user, agent__origin=_origin(run)).exclude(pk=run.pk)
    return list(asked.only("inputs", "status", "created_at").order_by("created_at"))


@require_POST
def ask(request: Request, run_id: UUID) -> HttpResponse:
    run, form = visible_run(request, run_id), QuestionForm(request.POST)
    if not form.is_valid():
        raise UserError(" ".join(str(errors[0]) for errors in form.errors.values()))
    if not (analysed := analysed_by(run)):
        raise UserError("This run has no finished analysis of documents to ask about.")
    if len(visible_files(analysed.document_ids, request.user)) < len(analysed.document_ids):
        raise UserError(f"This run read documents that are private to {run.owner}, so only they can ask about it.")
    question = form.cleaned_data["question"].replace("\r\n", "\n")
    earlier = clipped(analysed.answer, _EARLIER_CHARACTERS)
    if asked_about(run):
        earlier = f"Asked: {clipped(str(run.inputs.get('question', '')), 300)}\n{earlier}"
    options = RunOptions(**run.options)
    follow_up = start_run(
        _revision(run, analysed, request.user),
        request.user,
        {"question": question, "documents": analysed.document_ids, "earlier_answer": earlier},
        origin=Run.Origin.WEB,
        options=RunOptions(max_tokens=options.max_tokens, max_cost=options.max_cost),
        # Back, and the same question again, leads to the run that it started.
        idempotency_key=f"{run.pk} {question}",
    )
    return go_to(request, follow_up.get_absolute_url())


def _origin(run: Run) -> str:
    return f"{_ORIGIN}{asked_about(run) or run.pk}"


def _revision(run: Run, analysed: Analysed, user: User) -> Revision:
    step = {"id": "answer", "type": "information_analysis", "intent": _INTENT, "document_ids": ["{{documents}}"]}
    document: dict[str, Any] = {
        "format": 1,
        "name": run.agent.name if asked_about(run) else f"Question about {clipped(run.agent.name, 150)}",
        "inputs": [
            {"name": "question", "type": "text"},
            {"name": "documents", "type": "files"},
            {"name": "earlier_answer", "type": "text", "required": False, "description": "What the question follows"},
        ],
        "steps": [step | {"name": "Answer the question"} | ({"model": analysed.model} if analysed.model else {})],
        "outputs": [{"name": "Answer", "format": "text", "description": "From the same documents", "from": "answer"}],
    }
    agent = Agent.objects.filter(owner=user, origin=_origin(run)).first()
    return (agent or Agent.objects.create_from(document, user, _origin(run))).publish(document, user)
